// Making the verdicts of bolts, with or without state.
#pragma once

#include "component.hpp"
#include "tree.hpp"

namespace fulgur::detail {

Verdict make_verdict(Failure::Cause cause, std::string reason);
Verdict make_unavailable(std::string reason);
Verdict make_timeout(std::string_view what, const Component& bolt);
/// Of the exception that is being handled. A fatal one stops the topology, and sets `broken`.
Verdict verdict_of_exception(Task& task, bool& broken);
/// Says where it happened.
void sign(Failure& failure, const Task& task);

/// The task behind a Collector. Only one without state can hold tuples, or anchor to them.
class Caller {
 public:
  virtual ~Caller() = default;
  virtual void give_verdict(Verdict&& verdict) = 0;
  virtual std::stop_token stop_token() = 0;
  virtual std::shared_ptr<Hold> hold(const Value* row);
  virtual void add_anchor(const Hold& /*hold*/) {}
  virtual bool join_anchors(RowHead& /*joined*/) { return true; }
  virtual RowHead anchor_outside_execute() { return {}; }
};

}  // namespace fulgur::detail
