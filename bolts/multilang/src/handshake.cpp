#include "handshake.hpp"

#include <fmt/format.h>

#include <boost/json/serialize.hpp>
#include <filesystem>

#include "wire.hpp"

namespace fulgur::detail {
namespace {

namespace json = boost::json;

json::array field_names(const StreamInfo& stream) {
  json::array names;
  for (const FieldInfo& field : stream.fields) names.emplace_back(field.name);
  return names;
}

json::object storm_context(const ShellOptions& options, std::span<const ShellStream> streams,
                           const TaskContext& context) {
  json::object sources;
  for (const auto& [component, stream] : options.sources) {
    json::value& known = sources[component];
    (known.is_null() ? known.emplace_object() : known.as_object())[stream.name] = field_names(stream);
  }
  json::array names;
  json::object outputs;
  for (const ShellStream& stream : streams) {
    names.emplace_back(stream.info.name);
    outputs[stream.info.name] = field_names(stream.info);
  }
  // A child learns its share of the work from its place among these.
  json::object tasks;
  for (int id = 1; const StormTask& task : storm_tasks(options, context))
    tasks[std::to_string(id++)] = task.component;
  return {{"taskid", context.task_index() + 1},
          {"componentid", context.component()},
          {"task->component", tasks},
          {"source->stream->fields", sources},
          {"streams", names},
          {"stream->outputfields", outputs}};
}

/// The user's object with the topology's name. Its numbers do not pass through Boost.JSON, which rounds.
std::string storm_conf(const std::string& given, std::string_view topology) {
  simdjson::dom::parser parser;
  simdjson::dom::object conf;
  if (const auto error = parser.parse(given).get(conf)) {
    throw WiringError(
        fmt::format("a shell component's conf is not a JSON object: {}", simdjson::error_message(error)));
  }
  std::string text = simdjson::minify(conf);
  if (conf["topology.name"].error() == simdjson::SUCCESS) return text;
  return text.insert(
      1, fmt::format(R"("topology.name":{}{})", json_string(topology), conf.size() > 0 ? "," : ""));
}

}  // namespace

std::vector<StormTask> storm_tasks(const ShellOptions& options, const TaskContext& context) {
  std::vector<StormTask> tasks;
  const auto add = [&](const std::string& component) {
    for (int index = 0; index < context.task_count(component); ++index) tasks.push_back({component, index});
  };
  add(context.component());
  for (const std::string& target : options.direct_targets) add(target);
  return tasks;
}

void ShellComponent::check_options() const {
  if (options_.command.empty()) throw WiringError("a shell component needs a command");
  for (const std::string& word : options_.command) {
    if (word.find('\0') != std::string::npos) throw WiringError("a shell component's command has a NUL byte");
  }
  if (options_.timeout <= Duration::zero() || options_.timeout > std::chrono::years(10))
    throw WiringError("a shell component's timeout must be above 0 and at most ten years");
  if (options_.max_pending < 1 || options_.max_message_bytes < 1)
    throw WiringError("a shell component's max_pending and max_message_bytes must be at least 1");
  storm_conf(options_.conf, "");
}

Handshake::Handshake(const ShellOptions& options, std::span<const ShellStream> streams,
                     const TaskContext& context)
    : pid_folder_(absolute(std::filesystem::temp_directory_path()) / "fulgur-pids-XXXXXX") {
  if (!mkdtemp(pid_folder_.data()))
    throw std::system_error(errno, std::generic_category(), "cannot make " + pid_folder_);
  message_ = fmt::format(R"({{"pidDir":{},"conf":{},"context":{}}}{})", json_string(pid_folder_),
                         storm_conf(options.conf, context.options().name),
                         json::serialize(storm_context(options, streams, context)), end_of_message);
}

Handshake::~Handshake() {
  std::error_code ignored;
  std::filesystem::remove_all(pid_folder_, ignored);
}

}  // namespace fulgur::detail
