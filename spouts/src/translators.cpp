#include <fmt/format.h>

#include <algorithm>

#include "fulgur/kafka/json.hpp"
#include "fulgur/kafka/topics.hpp"

void fulgur::detail::rethrow_undeserializable(bool in_key) {
  try {
    throw;
  } catch (const FatalError&) {
    throw;
  } catch (const Unavailable&) {
    throw;
  } catch (const std::exception& error) {
    throw BadRecord(fmt::format("cannot deserialize the {}: {}", in_key ? "key" : "value", error.what()),
                    in_key ? "KEY_CONVERTER" : "VALUE_CONVERTER");
  }
}

namespace fulgur::kafka {
namespace {

bool same(const StreamInfo& one, const StreamInfo& other) {
  const auto parts = [](const FieldInfo& field) {
    return std::tie(field.name, field.kind, field.nullable, field.object_type);
  };
  return one.name == other.name && one.direct == other.direct &&
         std::ranges::equal(one.fields, other.fields, {}, parts, parts);
}

}  // namespace

std::string_view AsText::operator()(std::string_view bytes) const {
  if (!simdjson::validate_utf8(bytes)) throw BadRecord("it is not UTF-8");
  return bytes;
}

Json AsJson::operator()(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  auto document = std::make_shared<simdjson::dom::document>();
  if (const auto error = parser_.parse_into_document(*document, bytes.data(), bytes.size()).error()) {
    throw BadRecord(fmt::format("it is not JSON: {}", simdjson::error_message(error)));
  }
  return Json(std::move(document));
}

void ByTopic::add(std::string name, const std::vector<StreamInfo>& streams, Call call) {
  if (!name.empty()) check_topic_name("the translator's topic", name);
  if (translators_.contains(name)) {
    throw WiringError(name.empty() ? "there are two translators for other topics"
                                   : fmt::format("topic \"{}\" has two translators", name));
  }
  translators_.emplace(std::move(name), std::move(call));
  // Translators may share a stream. If their fields differ, build() finds it declared twice.
  for (const StreamInfo& stream : streams) {
    if (std::ranges::none_of(emits, [&](const StreamInfo& had) { return same(had, stream); }))
      emits.push_back(stream);
  }
}

void ByTopic::prepare(TaskContext& context) {
  for (auto& [name, call] : translators_) call(nullptr, nullptr, &context);
}

void ByTopic::execute(const Tuple& in, Collector& out) {
  auto found = translators_.find(in[topic]);
  if (found == translators_.end()) found = translators_.find("");
  if (found == translators_.end())
    throw WiringError(fmt::format("has no translator for topic \"{}\"", in[topic]));
  found->second(&in, &out, nullptr);
}

}  // namespace fulgur::kafka
