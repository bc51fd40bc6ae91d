// State without its template.
#pragma once

#include <functional>

#include "fulgur/codec.hpp"
#include "fulgur/event_time.hpp"

namespace fulgur::detail {

class Table;

class StateBase {
 public:
  virtual ~StateBase() = default;

  /// The time by this state's clock. Event time is Timestamp::min() before the first watermark, and
  /// Timestamp::max() while the end of finite input is flushed.
  Timestamp now() const;
  /// How many keys this task has.
  std::size_t size() const;
  const std::string& name() const { return name_; }

 protected:
  StateBase(std::string name, StateOptions options, std::size_t value_size, std::string shape)
      : name_(std::move(name)), options_(options), value_size_(value_size), shape_(std::move(shape)) {}

  const void* find(std::string_view key) const;
  void* write(std::string_view key, bool keeps_value);
  void remove(std::string_view key);
  void schedule(std::string_view key, Timestamp at);
  void cancel(std::string_view key);
  void visit_all(const std::function<void(std::string_view, const void*)>& visit) const;

 private:
  friend class Table;

  virtual void construct(void* value) const = 0;
  virtual void destroy(void* value) const = 0;
  virtual void encode(std::string& out, const void* value) const = 0;
  virtual void decode(Decoder& in, void* value) const = 0;
  virtual std::size_t heap(const void* value) const = 0;
  /// A stack of old values, for undoing a call.
  virtual void save(void* value, bool leave_a_copy) = 0;
  virtual void unsave(void* put_back_into) = 0;

  Table& table() const;

  std::string name_;
  StateOptions options_;
  std::size_t value_size_;
  std::string shape_;
  /// That of the running call's shard; null between calls.
  Table* table_ = nullptr;
};

}  // namespace fulgur::detail
