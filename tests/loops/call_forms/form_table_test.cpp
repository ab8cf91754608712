// Tests that each call form gives the values that Kokkos gives, streamed and in place.
#include "loops/call_forms/form_table.hpp"

#include "support/loops.hpp"

namespace millrace::test::forms {
namespace {

std::vector<Form> table() {
  std::vector<Form> rows;
  const auto add = [&](const std::vector<Form>& more) {
    rows.insert(rows.end(), more.begin(), more.end());
  };
  for (const auto subject : {for_forms, reduce_forms, scan_forms, window_forms, callback_forms}) {
    add(subject());
  }
#ifdef MILLRACE_HAS_KOKKOS_KERNELS
  add(kernels_forms());
#endif
  return rows;
}

template <class Runner>
Outcome outcome_of(void (*form)(Runner&), const Setting& setting, int size) {
  Runner runner(setting, size);
  form(runner);
  return runner.finish();
}

boost::test_tools::predicate_result agree(const Numbers& found, const Numbers& expected) {
  const auto [own, other] =
      std::mismatch(found.begin(), found.end(), expected.begin(), expected.end());
  boost::test_tools::predicate_result result(own == found.end() && other == expected.end());
  if (own != found.end() && other != expected.end()) {
    result.message() << "\nvalue " << own - found.begin() << " is " << *own << ", not " << *other;
  }
  return result;
}

/// Checks that `run` gives the values that Kokkos gives, and returns what each loop did.
template <class Runner>
std::vector<Statistics> compare(const Form& form, void (*run)(Runner&), const Setting& setting) {
  const Outcome expected =
      outcome_of(form.on_views, {.is_oracle = true, .resident = true}, form.sizes.size);
  Outcome found;
  try {
    found = outcome_of(run, setting, form.sizes.size);
  } catch (const Error& error) {
    BOOST_ERROR(error.what());
    return {};
  }
  BOOST_TEST_REQUIRE(found.values.size() == expected.values.size());
  for (std::size_t a = 0; a < found.values.size(); ++a) {
    BOOST_TEST_INFO((a == 0 ? "in the results" : "in array " + std::to_string(a)));
    BOOST_TEST(agree(found.values[a], expected.values[a]));
  }
  BOOST_TEST(found.loops.empty() == !setting.options);
  return found.loops;
}

template <class Check>
void for_each_form(const Check& check) {
  for (const Form& form : table()) {
    BOOST_TEST_CONTEXT(form.name << " of size " << form.sizes.size) { check(form); }
  }
}

void check_streamed(const Form& form, const Options& options) {
  for (const Statistics& loop : compare(form, form.on_windows, {.options = options})) {
    if (form.sizes.size > 0) BOOST_TEST(loop.chunks >= 3U);
    if (options.memory_limit > 0) BOOST_TEST(loop.peak_bytes <= options.memory_limit);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(loop_call_forms)

BOOST_AUTO_TEST_CASE(each_form_streams_in_chunks_of_a_given_size) {
  for_each_form([](const Form& form) {
    check_streamed(form, {.chunk = form.sizes.chunk, .staging = Staging::always});
  });
}

BOOST_AUTO_TEST_CASE(each_form_streams_within_a_small_limit) {
  for_each_form([](const Form& form) {
    check_streamed(form, {.memory_limit = small_limit, .staging = Staging::always});
  });
}

BOOST_AUTO_TEST_CASE(each_form_takes_host_arrays_without_an_executor) {
  for_each_form([](const Form& form) { compare(form, form.on_windows, {}); });
}

BOOST_AUTO_TEST_CASE(each_form_runs_in_place_on_device_views) {
  for_each_form([](const Form& form) {
    const Setting setting{.resident = true, .options = Options{}};
    for (const Statistics& loop : compare(form, form.on_windows, setting)) {
      if (on_host || !form.owns_arrays) BOOST_TEST(loop.chunks == 0U);
    }
  });
}

BOOST_AUTO_TEST_CASE(each_form_without_windows_is_the_kokkos_call) {
  for_each_form([](const Form& form) {
    compare(form, form.on_views, {.resident = true});
    const Setting setting{.resident = true, .options = Options{.staging = Staging::always}};
    for (const Statistics& loop : compare(form, form.on_views, setting)) {
      BOOST_TEST(loop.chunks == 0U);
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::forms
