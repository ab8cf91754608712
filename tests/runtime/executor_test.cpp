// Tests an executor's caches, execution space instances, options, progress reports and traces.
#define BOOST_BIND_GLOBAL_PLACEHOLDERS  // Silences the JSON parser of Boost 1.74.
#include <boost/property_tree/json_parser.hpp>
#include <map>
#include <sstream>

#include "support/loops.hpp"

namespace millrace::test {
namespace {

Space new_instance() {
  return Kokkos::Experimental::partition_space(Space{}, std::vector{1}).front();
}

using Pinned = Kokkos::View<double*, Kokkos::SharedHostPinnedSpace>;

/// Fills an array, on a GPU only after some milliseconds.
template <class View>
void fill_slowly(const Space& space, const View& view, double value) {
  const int rounds = on_host ? 1 : 2000000;
  Kokkos::parallel_for(
      Kokkos::RangePolicy(space, 0, view.size()), KOKKOS_LAMBDA(int i) {
        double x = i;
        for (int round = 0; round < rounds; ++round) x = (0.5 * x) + 1;
        view(i) = x < 0 ? x : value;
      });
}

/// The spans of a trace, by the name of their track.
std::map<std::string, std::vector<boost::property_tree::ptree>> spans_of(const Executor& exec) {
  std::stringstream text;
  exec.write_trace(text);
  boost::property_tree::ptree trace;
  boost::property_tree::read_json(text, trace);
  std::map<int, std::string> tracks;
  std::map<std::string, std::vector<boost::property_tree::ptree>> spans;
  for (const auto& entry : trace.get_child("traceEvents")) {
    const auto& event = entry.second;
    if (event.get<std::string>("ph") == "X") {
      spans[tracks.at(event.get<int>("tid"))].push_back(event);
    } else if (event.get<std::string>("name") == "thread_name") {
      tracks[event.get<int>("tid")] = event.get<std::string>("args.name");
    }
  }
  return spans;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(executors)

BOOST_FIXTURE_TEST_CASE(a_repeated_loop_allocates_nothing, OnFaultInjectingDevice) {
  const std::vector in = ramp(5000);
  std::vector<double> out(5000);
  parallel_for_chunked(executor({.chunk = 500}), 5000, twice(in, out));
  const Index cold = injector->allocations;
  parallel_for_chunked(executor({.chunk = 500}), 5000, twice(in, out));
  parallel_for_chunked(executor({.chunk = 100}), 700, twice(in, out));
  BOOST_TEST(cold > 0);
  BOOST_TEST(injector->allocations == cold);
}

BOOST_AUTO_TEST_CASE(a_streamed_loop_waits_for_both_instances) {
  const Space first = new_instance();
  const Space second = new_instance();
  const Executor exec(first, {.staging = Staging::always});
  for (const Space& producer : {first, second}) {
    const Pinned in("in", 64);
    std::vector<double> out(64);
    fill_slowly(producer, in, 21);
    parallel_for_chunked(exec, Kokkos::RangePolicy(second, 0, 64),
                         Twice{window(to(in)), window(from(out))});
    BOOST_TEST(out == std::vector(64, 42.0));
  }
}

BOOST_AUTO_TEST_CASE(a_loop_in_place_is_ordered_with_the_executor_s_instance) {
  const Space first = new_instance();
  const Space second = new_instance();
  const Kokkos::View<double*> in("in", 64);
  const Kokkos::View<double*> out("out", 64);
  const Pinned result("result", 64);
  fill_slowly(first, in, 21);
  parallel_for_chunked(Executor(first), Kokkos::RangePolicy(second, 0, 64),
                       Twice{window(to(in)), window(from(out))});
  Kokkos::deep_copy(first, result, out);
  first.fence();
  BOOST_TEST(result(63) == 42);
}

BOOST_AUTO_TEST_CASE(one_loop_can_have_options_of_its_own) {
  const std::vector in = ramp(100);
  std::vector<double> out(100);
  const Executor exec = staged(50);
  parallel_for_chunked(exec.with({.chunk = 10}), 100, twice(in, out));
  BOOST_TEST(exec.statistics().chunks == 10U);
  exec.reset_statistics();
  release_cached_memory();
  parallel_for_chunked(exec, 100, twice(in, out));
  BOOST_TEST(exec.statistics().chunks == 2U);
  BOOST_TEST(exec.statistics().peak_bytes == plan_for(exec, "", 100, twice(in, out)).device_bytes);
}

BOOST_AUTO_TEST_CASE(progress_rises_to_the_total) {
  const std::vector in = ramp(100);
  std::vector<double> out(100);
  std::vector<Index> done;
  const Executor exec(
      {.chunk = 40, .staging = Staging::always, .progress = [&](const Progress& progress) {
         BOOST_TEST(progress.label == "twice");
         BOOST_TEST(progress.total == 100);
         done.push_back(progress.done);
       }});
  parallel_for_chunked(exec, "twice", 100, twice(in, out));
  BOOST_TEST(done == (std::vector<Index>{40, 80, 100}));
}

BOOST_AUTO_TEST_CASE(a_long_loop_in_place_reports_progress_too) {
  const Index n = (Index{1} << 25U) + 7;
  const Kokkos::View<double*> values("values", n);
  Kokkos::deep_copy(values, 1);
  std::vector<Index> done;
  const Executor exec(
      {.trace = true, .progress = [&](const Progress& p) { done.push_back(p.done); }});
  parallel_for_chunked(exec, n, Twice{window(to(values)), window(from(values))});
  const auto result = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, values);
  BOOST_TEST(std::count(result.data(), result.data() + n, 2.0) == n);
  BOOST_TEST(done.size() == 2U);
  BOOST_TEST(done.back() == n);
  BOOST_TEST(spans_of(exec)["kernels"].size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_trace_is_json_with_a_span_on_each_track_for_each_chunk) {
  const std::vector in = ramp(3000);
  std::vector<double> out(3000);
  const std::string label = "a \"quoted\"\\ label\n\xc3\xa9";
  const Executor exec({.chunk = 1000, .staging = Staging::always, .trace = true});
  parallel_for_chunked(exec, label, 3000, twice(in, out));
  auto spans = spans_of(exec);
  for (std::size_t chunk = 0; chunk < 3; ++chunk) {
    double previous_start = 0;
    for (const char* track :
         {"pack (host threads)", "upload", "kernels", "download", "unpack (host threads)"}) {
      BOOST_REQUIRE(spans[track].size() == 3U);
      const auto start = spans[track][chunk].get<double>("ts");
      // A GPU's clock agrees with the host's only roughly.
      BOOST_TEST(start >= previous_start - 1000);
      previous_start = start;
    }
  }
  BOOST_TEST(spans["kernels"][0].get<std::string>("name") == label);
  BOOST_TEST(spans["upload"][2].get<int>("args.bytes") == 8000);
  BOOST_CHECK_THROW(spans_of(Executor()), ArgumentError);
}

#ifdef KOKKOS_ENABLE_SERIAL
BOOST_AUTO_TEST_CASE(a_serial_space_stages_like_any_host) {
  const std::vector in = ramp(100);
  std::vector<double> out(100);
  const Executor exec(Kokkos::Serial{}, {.chunk = 30, .staging = Staging::always});
  parallel_for_chunked(exec, Kokkos::RangePolicy<Kokkos::Serial>(0, 100), twice(in, out));
  BOOST_TEST(is_twice(in, out));
  BOOST_TEST(exec.statistics().chunks == 4U);
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
