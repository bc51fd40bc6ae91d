#include "fulgur/detail/tuple_windows.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fulgur::detail {

template class Windowing<std::string>;

/// Marks a bundle's first byte, so that release 0.1.0 refuses it and does not read just one tuple.
constexpr int more_follow = 0x80;

TupleWindows::TupleWindows(const Windows& windows, Keep keep, const std::vector<StreamInfo>& inputs)
    : Windowing(windows, keep, inputs) {
  for (const StreamInfo& input : inputs) {
    check_packable(input.fields);
    formats_.push_back({Columns(input.fields), Layout(input, "", 0, 0)});
    stride_ = std::max(stride_, 1 + input.fields.size());
  }
}

std::string TupleWindows::pack(std::size_t input, const Tuple& in) {
  bytes_.assign(1, static_cast<char>(input));
  formats_[input].columns.pack(in, bytes_, false);
  return bytes_;
}

void TupleWindows::combine(std::string& bundle, const std::string& tuple) {
  bundle += tuple;
  bundle.front() = static_cast<char>(bundle.front() | more_follow);
}

std::span<const Tuple> TupleWindows::unpack_all(std::span<const std::string* const> values) {
  // Bytes fields promise padding, which the values in state lack.
  bytes_.clear();
  for (const std::string* value : values) bytes_ += *value;
  const std::size_t size = bytes_.size();
  bytes_.append(bytes_padding, '\0');

  inputs_.clear();
  for (Decoder in({bytes_.data(), size}); !in.rest().empty();) {
    const std::size_t row = inputs_.size() * stride_;
    if (rows_.size() < row + stride_) rows_.resize(2 * row + stride_);
    inputs_.push_back(static_cast<std::uint8_t>(in.take(1).front() & (more_follow - 1)));
    unpack(in, formats_.at(inputs_.back()).layout, &rows_[row]);
  }
  // Only now do the rows stay where they are.
  tuples_.clear();
  for (const std::uint8_t input : inputs_)
    tuples_.emplace_back(&rows_[tuples_.size() * stride_], &formats_[input].layout, nullptr);
  return tuples_;
}

namespace {

std::vector<StreamInfo> fields_kept(const std::vector<JoinSide>& sides) {
  std::vector<StreamInfo> kept;
  kept.reserve(sides.size());
  for (const JoinSide& side : sides) kept.push_back(side.fields);
  return kept;
}

}  // namespace

JoinWindows::JoinWindows(const Windows& windows, std::vector<JoinSide> sides)
    : TupleWindows(WindowRules::keyed(windows, sides.front().keys), Keep::bundles, fields_kept(sides)),
      sides_(std::move(sides)),
      candidates_(sides_.size()),
      match_(sides_.size()) {
  for (const JoinSide& side : sides_) {
    if (!std::ranges::equal(side.keys, sides_.front().keys, {}, &FieldInfo::kind, &FieldInfo::kind)) {
      throw WiringError(
          fmt::format(R"(a join's keys must agree in number and type, but those from "{}" and "{}" differ)",
                      sides_.front().keys.front().name, side.keys.front().name));
    }
    keys_.emplace_back(side.keys);
  }
}

StreamInfo JoinWindows::reads_of(std::size_t side) const {
  StreamInfo reads = sides_[side].fields;
  reads.fields.insert(reads.fields.end(), sides_[side].keys.begin(), sides_[side].keys.end());
  // The late stream serves all sides, so its optional fields are null for those that lack them.
  for (const StreamInfo& late : emits)
    std::ranges::copy_if(late.fields, std::back_inserter(reads.fields), std::not_fn(&FieldInfo::nullable));
  return reads;
}

void JoinWindows::add_to(std::size_t side, const Tuple& in, Collector& out) {
  bool has_key = false;
  key_.set([&](std::string& bytes) { has_key = keys_[side].pack(in, bytes, true); });
  // Null equals nothing, so such a tuple can only be the unmatched row of a left join.
  if (!has_key && side != 0) return;
  if (has_key || !rules_.sessions) return add(in, pack(side, in), out);

  // Together they could make a session that never ends, so each is one by itself.
  const std::int64_t time = rules_.by_event_time() ? rules_.time_of(in) : now();
  const std::string packed = pack(side, in);
  const std::string* const value = &packed;
  deliver(rules_.window_of(key_.alone(), {.first = time, .due = time + rules_.length.size}), {{&value, 1}},
          out);
}

void JoinWindows::deliver(const Window& window, const Contents& contents, Collector& out) {
  for (auto& tuples : candidates_) tuples.clear();
  for (std::size_t at = 0; const Tuple& tuple : unpack_all(contents.values.subspan(contents.expired)))
    candidates_[input_of(at++)].push_back(&tuple);
  for (std::size_t side = 0; side < sides_.size(); ++side) {
    if (!candidates_[side].empty()) continue;
    if (!sides_[side].optional) return;
    candidates_[side].push_back(nullptr);
  }
  match_from(0, window, out);
}

void JoinWindows::match_from(std::size_t side, const Window& window, Collector& out) {
  if (side == sides_.size()) return on_match(window, match_, out);
  for (const Tuple* tuple : candidates_[side]) {
    match_[side] = tuple;
    match_from(side + 1, window, out);
  }
}

}  // namespace fulgur::detail
