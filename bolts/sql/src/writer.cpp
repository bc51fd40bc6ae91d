#include "writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace fulgur::sql {

Writer::Writer(std::shared_ptr<const Plan> plan, TaskContext& context)
    : plan_(std::move(plan)), dialect_(plan_->options.database.dialect), context_(context), reader_(*plan_) {
  constexpr Duration pause = std::chrono::milliseconds(250);
  const std::string& name = plan_->options.database.name;
  // A pause counts for no more than its length, since a process that is frozen in it cannot try.
  for (Duration left = plan_->options.connect_timeout;; left -= pause) {
    const TimePoint began = context.now();
    try {
      start();
      return;
    } catch (const Unavailable& error) {
      disconnect();
      if (context.stop_deadline()) return;
      left -= context.now() - began;
      if (left <= Duration::zero())
        throw FatalError(fmt::format("{} is unavailable: {}", name, error.what()));
    } catch (const std::runtime_error& error) {
      throw FatalError(fmt::format("{}: {}", name, error.what()));
    }
    context.sleep_for(pause);
  }
}

void Writer::start() {
  connect();
  try {
    prepare_statements();
  } catch (const FatalError& misfit) {
    // Only now, since a role that may not create tables is refused even IF NOT EXISTS.
    if (plan_->options.create_tables.empty()) throw;
    connect();
    try {
      create_tables();
    } catch (const FatalError& error) {
      throw FatalError(fmt::format("{}; and creating tables failed: {}", misfit.what(), error.what()));
    }
    prepare_statements();
  }
}

void Writer::connect() {
  connection_ = plan_->options.database.connect({plan_->options.timeout, [this] { return out_of_time(); }});
}

bool Writer::out_of_time() {
  // The engine moves a deadline that has passed, to give cleanup its time. That is not for waiting in.
  deadline_ = std::min(deadline_, context_.stop_deadline().value_or(deadline_));
  return context_.now() >= deadline_;
}

void Writer::create_tables() {
  connection_->send(dialect_.begin);
  if (!dialect_.lock_for_creating.empty()) connection_->send(dialect_.lock_for_creating);
  for (const std::string& statement : plan_->options.create_tables) connection_->send(statement);
  connection_->query("COMMIT");
}

void Writer::prepare_statements() try {
  if (const std::optional<InsertText>& text = plan_->insert) {
    // Far below what either database allows in one statement.
    constexpr std::size_t most_parameters = 2000;
    many_ = std::clamp<std::size_t>(most_parameters / text->parameters.size(), 1, dialect_.rows_per_insert);
    std::vector<Parameter> of_many;
    for (std::size_t row = 0; row < many_; ++row)
      of_many.insert(of_many.end(), text->parameters.begin(), text->parameters.end());
    insert_one_ = connection_->prepare(text->for_rows(1), text->parameters);
    insert_many_ = connection_->prepare(text->for_rows(many_), of_many);
  }
  steps_.clear();
  for (const Step& step : plan_->steps) steps_.push_back(connection_->prepare(step.text, step.parameters));
  if (!plan_->prune.empty())
    prune_ = connection_->prepare(plan_->prune, std::vector<Parameter>{{Kind::timestamp}, {Kind::integer}});
} catch (const BadRecord& error) {
  throw FatalError(error.what());
}

void Writer::write(std::span<const Tuple> tuples) {
  if (out_of_time()) throw Unavailable("the topology has stopped");
  std::vector<Row>& rows = reader_.read(tuples);
  try {
    if (!connection_) {
      connect();
      prepare_statements();
    }
    try {
      store(rows);
    } catch (const BadRecord&) {
      connection_->roll_back();
      throw;
    }
  } catch (const BadRecord&) {
    throw;
  } catch (...) {
    // If COMMIT was under way, the batch may be stored. It comes again, as after a crash.
    disconnect();
    throw;
  }
}

void Writer::store(std::vector<Row>& rows) {
  const std::size_t given = rows.size();
  connection_->send(dialect_.begin);
  if (!plan_->id.empty()) {
    keep_rows_with_new_ids(rows);
  } else if (plan_->insert) {
    insert(rows, plan_->lock_order);
  }

  if (dialect_.locks_rows && !steps_.empty()) sort_rows(rows, plan_->lock_order);
  for (const Row row : rows) {
    for (std::size_t step = 0; step < steps_.size(); ++step) {
      bound_.clear();
      for (const std::size_t place : plan_->steps[step].fields) bound_.push_back(row[place]);
      connection_->send(steps_[step], bound_);
    }
  }

  if (!plan_->prune.empty()) {
    // More go than come, and never so many that a batch is held up.
    bound_ = {context_.wall_time() - std::chrono::ceil<Timestamp::duration>(plan_->keep_ids_for),
              2 * given + 100};
    connection_->send(prune_, bound_);
  }
  connection_->query("COMMIT");
}

void Writer::insert(std::span<Row> rows, const Places& key) {
  std::size_t distinct = rows.size();
  if (dialect_.locks_rows && !key.empty()) {
    sort_rows(rows, key);
    // One statement may not update a row twice. If keys are equal only in the database's eyes, it refuses
    // them, and the batch is halved until they part.
    distinct = move_repeats_back(rows, key);
  }
  const std::size_t width = plan_->insert->parameters.size();
  std::size_t at = 0;
  while (many_ > 1 && at + many_ <= distinct) {
    bound_.clear();
    for (const Row row : rows.subspan(at, many_)) bound_.insert(bound_.end(), row, row + width);
    connection_->send(insert_many_, bound_);
    at += many_;
  }
  for (const Row row : rows.subspan(at)) connection_->send(insert_one_, {row, width});
}

void Writer::keep_rows_with_new_ids(std::vector<Row>& rows) {
  std::string now;
  append_text(now, context_.wall_time());
  ids_.resize(std::max(ids_.size(), rows.size()));
  id_values_.resize(2 * rows.size());
  id_rows_.clear();
  for (std::size_t at = 0; at < rows.size(); ++at) {
    ids_[at].clear();
    append_id(ids_[at], rows[at], plan_->id);
    id_values_[2 * at] = std::string_view(ids_[at]);
    id_values_[2 * at + 1] = std::string_view(now);
    id_rows_.push_back(&id_values_[2 * at]);
  }
  // An id that another transaction has inserted makes this one wait, to see whether that commits.
  insert(id_rows_, {0});
  const Cells inserted = connection_->wait();
  if (inserted.size() == rows.size()) return;

  std::unordered_set<std::string_view> unclaimed(inserted.begin(), inserted.end());
  std::size_t kept = 0;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (unclaimed.erase(ids_[at]) > 0) rows[kept++] = rows[at];
  }
  rows.resize(kept);
}

}  // namespace fulgur::sql
