#pragma once

#include "fulgur/kafka/diagnosis.hpp"
#include "spout_config.hpp"

namespace fulgur::kafka {

/// What would make the dead-letter topic refuse or lose a letter. `config` is its own, and `input_limit` the
/// size of the largest record that the inputs take.
std::vector<Finding> flaws_of_dead_letter_topic(const ErrorPolicy& policy, const ClusterInfo& cluster,
                                                const Properties& config, std::size_t input_limit);

/// The largest record that the first few inputs take. It makes a request for each.
std::size_t largest_input(const std::vector<std::string>& inputs, Admin& admin,
                          const std::function<void()>& before_each);

/// Creates the dead-letter topic if it is missing, or checks that it will keep what it is given.
/// Returns its config, as far as that is known.
Properties prepare_dead_letter_topic(const ErrorPolicy& policy, const std::vector<std::string>& inputs,
                                     Admin& admin, const ClusterInfo& cluster, const TaskContext& context);

}  // namespace fulgur::kafka
