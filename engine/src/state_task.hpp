// A task of a stateful bolt. Its input is mail, which holds only tuples whose records have succeeded, and
// what it emits becomes new roots. So towards the bolts behind it, it is a spout.
// Threads: any task may post. The rest is the task's.
#pragma once

#include "call_watch.hpp"
#include "shard.hpp"
#include "spout_task.hpp"
#include "verdicts.hpp"

namespace fulgur::detail {

class StateTask final : public SpoutTask, Caller {  // NOLINT(misc-multiple-inheritance): Caller is a mixin
 public:
  StateTask(Supervisor& supervisor, Component& component, std::size_t index, std::unique_ptr<Bolt> bolt);

  void connect() override;
  void discard() override;
  CallWatch* watch() override { return &watch_; }
  std::size_t queued() const override { return queued_; }
  void post(mail::ToState mail, Task& from);

  void give_verdict(Verdict&& verdict) override;
  std::stop_token stop_token() override { return watch_.stop_token(); }

  /// For its roots.
  bool discarding() const;
  void pass_on_given_up(GivenUp given_up);

 private:
  /// A call that is owed to one shard.
  struct Chore {
    enum class Kind : std::uint8_t { due_timers, tick, last_timers, finish };
    Lane lane;
    Kind kind;
  };
  struct LastTimer {
    Timestamp at;
    Table* table;
    std::string key;
  };

  bool open() override;
  bool turn(TimePoint until) override;
  void close(bool was_opened) override;

  /// Takes steps until `until`, and returns whether there are more.
  bool work(TimePoint until, TimePoint& now);
  /// Makes one call or a run of them, or reads one letter. Returns false if there is nothing to do.
  bool step();
  bool do_chore();
  /// Returns whether it has added any.
  bool plan_chores(TimePoint now);
  void plan_flush(const std::vector<Lane>& ended);
  void enter(Shard* shard);
  void send();
  void check_size();

  /// Each returns whether it is done with the mail.
  bool read(mail::Tuples& tuples);
  bool read(mail::Watermarks& news);
  bool read(mail::End& end);
  bool read(mail::Cut& cut);
  bool read(mail::Resume& resume);
  bool read(mail::Load& load);
  bool read(mail::Restore& restore);
  void note_watermark(Shard& shard, const Task& sender, TimeMark mark);

  // These are in state_calls.cpp. Each returns false if the call is to be made again.
  bool execute(const Parcel& parcel, const StagedRow& row);
  bool fire(Table& table, Entry& entry);
  bool call_hook(Hook hook);
  template <class Call>
  std::optional<Verdict> attempt(Call call);
  /// Sets a time for another attempt, or returns false if there is none left.
  bool try_again(Verdict& verdict, int& attempts);
  bool settle_own_call(std::optional<Verdict> verdict, std::string_view hook);

  std::unique_ptr<Bolt> bolt_;
  Collector collector_{*this};
  CallWatch watch_{collector_.call_, collector_.interrupted_};
  Mailbox<mail::ToState> mailbox_;
  std::atomic<std::size_t> queued_ = 0;

  StateCall call_;
  std::map<Lane, Shard> shards_;
  /// The one that the bolt's states reach, and whose lane its emits are in.
  Shard* shard_ = nullptr;
  std::size_t bytes_ = 0;
  Gauge* bytes_gauge_ = nullptr;

  std::deque<Chore> chores_;
  /// Last first.
  std::vector<LastTimer> last_timers_;
  std::optional<Timestamp> next_timer_;
  TimePoint next_tick_ = TimePoint::max();

  /// How far it is into the mail at the front.
  std::size_t next_row_ = 0;
  bool began_mail_ = false;
  std::size_t ended_senders_ = 0;
  bool input_is_over_ = true;
  /// No timer fires and no tick comes, so that the state stays as it was at the cut.
  bool stopped_ = false;
  bool broken_ = false;

  const Layout* layout_ = nullptr;
  const Component::Input* input_ = nullptr;
  std::optional<Verdict> verdict_;
  bool interrupted_ = false;
  /// Until the clock is read again.
  std::uint32_t steps_left_ = 0;
  TimePoint resume_at_ = TimePoint::min();
  TimePoint first_failure_;
  int tuple_attempts_ = 0;
  int own_attempts_ = 0;
  int waits_ = 0;
  int given_up_in_a_row_ = 0;
  std::optional<std::uint16_t> root_given_up_;
  LogThrottle notices_;
};

}  // namespace fulgur::detail
