// Windows that keep each tuple, for WindowBolt and JoinBolt.
#pragma once

#include "fulgur/detail/windowing_steps.hpp"

namespace fulgur::detail {

extern template class Windowing<std::string>;

/// A stored tuple is the number of its input, and then that input's packed fields. A bundle is several.
class TupleWindows : public Windowing<std::string> {
 protected:
  TupleWindows(const Windows& windows, Keep keep, const std::vector<StreamInfo>& inputs);

  std::string pack(std::size_t input, const Tuple& in);
  /// They are valid until the next call.
  std::span<const Tuple> unpack_all(std::span<const std::string* const> values);
  /// Of the tuple at that place among them.
  std::size_t input_of(std::size_t place) const { return inputs_[place]; }

 private:
  void combine(std::string& bundle, const std::string& tuple) override;

  struct Format {
    Columns columns;
    Layout layout;
  };
  std::vector<Format> formats_;
  std::size_t stride_ = 0;
  std::string bytes_;
  std::vector<Value> rows_;
  std::vector<Tuple> tuples_;
  std::vector<std::uint8_t> inputs_;
};

struct JoinSide {
  StreamInfo fields;
  std::vector<FieldInfo> keys;
  bool optional = false;
};

/// A window's key is the join's, so its tuples all match each other.
class JoinWindows : public TupleWindows {
 protected:
  JoinWindows(const Windows& windows, std::vector<JoinSide> sides);

  StreamInfo reads_of(std::size_t side) const;
  void add_to(std::size_t side, const Tuple& in, Collector& out);
  /// One tuple of each side; null where an optional side has none.
  virtual void on_match(const Window& window, std::span<const Tuple* const> match, Collector& out) = 0;

 private:
  void deliver(const Window& window, const Contents& contents, Collector& out) override;
  void match_from(std::size_t side, const Window& window, Collector& out);

  std::vector<JoinSide> sides_;
  std::vector<Columns> keys_;
  std::vector<std::vector<const Tuple*>> candidates_;
  std::vector<const Tuple*> match_;
};

}  // namespace fulgur::detail
