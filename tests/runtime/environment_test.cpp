// Tests the defaults that the MILLRACE_ environment variables give.
#include "runtime/environment.hpp"
#include "runtime/runtime.hpp"

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <map>
#include <millrace/core/error.hpp>

#include "runtime/executor_state.hpp"
#include "support/messages.hpp"
#include "support/operations.hpp"
#include "support/tool_recorder.hpp"

namespace millrace::test {
namespace {

detail::Environment with_variables(std::map<std::string, std::string> variables) {
  return detail::parse_environment([&](const char* name) { return variables[name]; });
}

void set_variable(const char* name, const char* value) {
  setenv(name, value, 1);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

BOOST_AUTO_TEST_SUITE(environment_variables)

BOOST_AUTO_TEST_CASE(without_variables_all_is_left_to_the_planner) {
  const detail::Environment none = with_variables({});
  const Options options = none.apply_defaults({});
  BOOST_TEST((options.memory_limit == 0 && options.buffers == 0));
  BOOST_TEST(!none.affects_loops_in_place());
}

BOOST_AUTO_TEST_CASE(variables_are_defaults_and_what_the_program_sets_wins) {
  const detail::Environment tuned = with_variables({{"MILLRACE_MEMORY_LIMIT", "64MiB"},
                                                    {"MILLRACE_BUFFERS", "3"},
                                                    {"MILLRACE_STAGING", "always"}});
  const Options open = tuned.apply_defaults({});
  BOOST_TEST(
      (open.memory_limit == 64U << 20U && open.buffers == 3 && open.staging == Staging::always));
  const Options set =
      tuned.apply_defaults({.memory_limit = 5, .buffers = 1, .staging = Staging::as_needed});
  BOOST_TEST((set.memory_limit == 5 && set.buffers == 1 && set.staging == Staging::as_needed));
}

BOOST_AUTO_TEST_CASE(a_size_may_have_a_fraction_and_a_binary_or_decimal_unit) {
  const auto limit = [](const char* text) {
    return with_variables({{"MILLRACE_MEMORY_LIMIT", text}}).memory_limit;
  };
  BOOST_TEST(limit("4096") == 4096U);
  BOOST_TEST(limit("1.5 kb") == 1500U);
  BOOST_TEST(limit("2G") == 2U << 30U);
}

BOOST_AUTO_TEST_CASE(a_bad_value_is_an_error_that_names_its_variable) {
  const auto refuses = [](const std::string& name, std::initializer_list<std::string> values) {
    for (const std::string& value : values) {
      const std::string message =
          message_of<ArgumentError>([&] { with_variables({{name, value}}); });
      BOOST_TEST(mentions(message, name));
      BOOST_TEST(mentions(message, '"' + value + '"'));
    }
  };
  refuses("MILLRACE_MEMORY_LIMIT", {"lots", "0", "-1", "64MiBs", "MiB", "nan", "1e30"});
  refuses("MILLRACE_BUFFERS", {"0", "-2", "2.5", "two", "99999999999"});
  refuses("MILLRACE_STAGING", {"1", "never"});
}

BOOST_AUTO_TEST_CASE(each_process_and_each_rank_has_a_trace_of_its_own) {
  BOOST_TEST(with_variables({{"MILLRACE_TRACE", "run-%p.json"}}).trace_file ==
             "run-" + std::to_string(getpid()) + ".json");
  BOOST_TEST(with_variables({{"MILLRACE_TRACE", "run.json"}, {"PMI_RANK", "3"}}).trace_file ==
             "run.3.json");
  BOOST_TEST(with_variables({{"MILLRACE_TRACE", "a.b/run"}, {"SLURM_PROCID", "0"}}).trace_file ==
             "a.b/run.0");
  BOOST_TEST(with_variables({{"PMI_RANK", "3"}}).trace_file == "");
}

BOOST_AUTO_TEST_SUITE_END()

// The variables are read once, so each of these needs a process of its own, and runs only by name.

BOOST_AUTO_TEST_CASE(environment_variables_reach_loops_without_an_executor,
                     *boost::unit_test::disabled()) {
  set_variable("MILLRACE_BUFFERS", "many");
  BOOST_TEST(mentions(attempt_without_executor(100).error, "MILLRACE_BUFFERS"));
  BOOST_CHECK_THROW(new_executor({}), ArgumentError);

  set_variable("MILLRACE_BUFFERS", "2");
  set_variable("MILLRACE_STAGING", "always");
  set_variable("MILLRACE_MEMORY_LIMIT", "16");
  BOOST_TEST(mentions(attempt_without_executor(100).error, "the limit is 16"));
  const detail::ExecutorContext exec = new_executor({.memory_limit = 1 << 20});
  BOOST_TEST(exec.options.buffers == 2);
  BOOST_TEST(attempt(Operation::loop, exec, 100).succeeded());
  BOOST_TEST(exec.state->statistics().bytes_to_device == 100 * sizeof(unsigned));
}

BOOST_AUTO_TEST_CASE(finalize_writes_the_trace_of_the_process, *boost::unit_test::disabled()) {
  set_variable("MILLRACE_TRACE", "no such folder/trace.json");
  const CallOutcome refused = attempt_without_executor(100);
  BOOST_TEST(mentions(refused.error, "MILLRACE_TRACE names: No such file"));
  BOOST_TEST(refused.after == refused.before);

  set_variable("MILLRACE_TRACE", "trace-%p.json");
  BOOST_TEST(attempt_without_executor(100).succeeded());
  for (const Operation operation : {Operation::started, Operation::nowait}) {
    BOOST_TEST(attempt(operation, new_executor({.staging = Staging::always}), 100).succeeded());
  }
  finalize_kokkos();

  const std::string& file = detail::environment().trace_file;
  std::string trace;
  std::getline(std::ifstream(file), trace, '\0');
  BOOST_TEST(std::remove(file.c_str()) == 0);
  for (const char* name : {"alone", "started", "in", "nowait", "millrace::packed"}) {
    BOOST_TEST(mentions(trace, R"("name":")" + std::string(name) + '"'));
  }
  BOOST_TEST(trace.ends_with("]}\n"));
}

}  // namespace millrace::test
