#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "fulgur/detail/emitter.hpp"

namespace fulgur {
class AsyncCall;
class Collector;

namespace detail {

class BoltTask;
struct Hold;
struct Verdict;

/// An emit made on another thread, which the owning task carries out.
struct DeferredEmit {
  DeferredEmit(std::uint64_t of_key, std::string_view of_stream) : key(of_key), stream(of_stream) {}
  virtual ~DeferredEmit() = default;
  virtual void append_to(Cursor& cursor, RowHead head) = 0;

  std::uint64_t key;
  std::string stream;
};

template <class... T>
struct DeferredValues final : DeferredEmit {
  template <class... Given>
  explicit DeferredValues(const Stream<false, T...>& to, Given&&... given)
      : DeferredEmit(to.key(), to.name()), values(Owned<T>(std::forward<Given>(given))...) {
    static_assert(sizeof...(T) == sizeof...(Given), "emit needs one value for each field of the stream");
    static_assert((FieldType<T>::template accepts<Given> && ...), "a value does not have its field's type");
  }
  void append_to(Cursor& cursor, RowHead head) override {
    std::apply([&](auto&... value) { cursor.append<T...>(head, std::move(value)...); }, values);
  }

  std::tuple<Owned<T>...> values;
};

}  // namespace detail

/// A tuple that its bolt finishes later, from Collector::hold. Any thread may use it, one at a time.
/// Destroying it unfinished fails the tuple. Once the tuple has timed out or the topology has stopped,
/// it can still be read, and the other calls do nothing.
class Held {
 public:
  Held() = default;
  Held(Held&&) noexcept = default;
  Held& operator=(Held&& other) noexcept;
  ~Held();

  /// False once it is finished or moved from; the other calls then throw FatalError.
  explicit operator bool() const { return hold_ != nullptr; }
  /// It, and what is read from it, are valid until the handle is finished.
  const Tuple& tuple() const;

  /// Emits a tuple anchored to this one.
  template <class... T, class... Given>
  void emit(const Stream<false, T...>& stream, Given&&... values) {
    post(std::make_unique<detail::DeferredValues<T...>>(stream, std::forward<Given>(values)...));
  }

  /// These four finish it, and mean what they mean on Collector.
  void ack();
  void fail(std::string reason);
  void reject(std::string reason);
  void unavailable(std::string reason);

 private:
  friend class AsyncCall;
  friend class Collector;
  explicit Held(std::shared_ptr<detail::Hold> hold) : hold_(std::move(hold)) {}
  const std::shared_ptr<detail::Hold>& unfinished() const;
  void post(std::unique_ptr<detail::DeferredEmit> emit);
  void finish(detail::Verdict verdict);

  std::shared_ptr<detail::Hold> hold_;
};

/// Tuples that a sink finishes together, as its execute_batch receives them. They are not copied and have
/// no timeout. Use it only inside the calls of its bolt. Destroying it unfinished fails what is left;
/// if that call throws, fails, rejects or reports an outage, this is what becomes of them.
class HeldBatch {
 public:
  HeldBatch() = default;
  HeldBatch(HeldBatch&& other) noexcept;
  HeldBatch& operator=(HeldBatch&& other) noexcept;
  ~HeldBatch();

  /// In the order in which they came.
  std::span<const Tuple> tuples() const { return tuples_; }
  std::size_t size() const { return tuples_.size(); }
  bool empty() const { return tuples_.empty(); }

  /// Moves the other's tuples behind these.
  void append(HeldBatch other);
  /// Moves the first `count` tuples into a batch of their own.
  HeldBatch take_front(std::size_t count);

  /// These three finish one tuple, and mean what they mean on Collector.
  void fail(std::size_t index, std::string reason);
  void reject(std::size_t index, std::string reason);
  void unavailable(std::size_t index, std::string reason);
  /// Finishes one tuple as if the bolt had thrown the exception that is being handled.
  void fail_with_current_exception(std::size_t index);
  /// Acks every tuple that is not finished yet, and empties the batch.
  void ack();
  /// The same, if TaskContext::exactly_once(): the spout gets them, with `sink`, once their records have
  /// succeeded.
  void stage(const void* sink);

 private:
  friend class detail::BoltTask;
  bool claim(std::size_t index);
  void swap(HeldBatch& other) noexcept;

  detail::BoltTask* task_ = nullptr;
  std::vector<Tuple> tuples_;
  /// Those finished by themselves; it may be shorter than tuples_.
  std::vector<bool> finished_;
  /// What keeps the tuples alive, in their order, each part with its number of tuples.
  std::vector<std::pair<std::shared_ptr<const void>, std::size_t>> storage_;
  /// Follows the tuples through moves, so that the task can tell which records wait in a batch.
  std::shared_ptr<const HeldBatch*> address_;
};

}  // namespace fulgur
