// Tests mappers that give an object another type on the device, which is called its twin.
#include "support/twin_mappers.hpp"

namespace millrace::test {

struct Experiment {
  Samples samples;
  Vec plain;
  std::vector<bool> flags;
  double* precise = nullptr;
};

/// A container of the user's own.
struct Text {
  std::string letters;
};

}  // namespace millrace::test

template <>
struct millrace::mapper<millrace::test::Experiment> {
  static auto describe(test::Experiment& e) {
    return std::tuple{tofrom(e.samples), tofrom(e.plain), tofrom(e.flags),
                      tofrom(e.precise, 2).with(test::AsFloat{})};
  }
};
template <>
struct millrace::mapper<millrace::test::Text> {
  using device_type = Span<char>;
  static auto describe(test::Text& t) {
    return std::tuple{tofrom(t.letters.data(), t.letters.size())};
  }
  static device_type attach(const test::Text& t, const Placed& array) {
    return {{static_cast<char*>(array.data)}, t.letters.size()};
  }
};

namespace millrace::test {

BOOST_FIXTURE_TEST_SUITE(twin_mappers, WithPresentTable)

BOOST_AUTO_TEST_CASE(each_conversion_hook_of_a_mapper_runs_once_and_in_order) {
  for (const Executor& where : {exec, Executor()}) {
    std::string stages;
    Samples samples{{1, 2, 3}, &stages};
    {
      const DataRegion region(where, tofrom(samples));
      DataRegion(where, tofrom(samples)).close();
      BOOST_TEST(stages == "apU");
      SamplesTwin* const d = region.device(samples);
      Kokkos::parallel_for(3, KOKKOS_LAMBDA(int i) { on_device(d->values)[i] += 10; });
    }
    BOOST_TEST(stages == "apUPur");
    BOOST_TEST((samples.values == std::list<double>{6, 7, 8}));

    stages.clear();
    enter_data(where, alloc(samples));
    update(where, to(samples));
    update(where, nowait, from(samples)).wait();
    exit_data(where, release(samples));
    BOOST_TEST(stages == "aUpUPur");
    BOOST_TEST((samples.values == std::list<double>{6, 7, 8}));
  }
}

BOOST_AUTO_TEST_CASE(members_with_twins_compose_and_plain_data_stays_shared) {
  for (const Executor& where : {exec, Executor()}) {
    std::array precise{0.1, 0.2};
    Experiment e;
    e.samples.values = {1, 2};
    e.plain = vec(3);
    e.flags = {true, false, false};
    e.precise = precise.data();
    {
      const DataRegion region(where, tofrom(e));
      BOOST_TEST((region.device(e.plain.data) == e.plain.data) == shares_memory(where));
      BOOST_TEST(region.device(e.flags).size() == 3U);
      Experiment* const d = region.device(e);
      Kokkos::parallel_for(
          1, KOKKOS_LAMBDA(int) {
            AddToVec{&d->plain, on_device(on_device(d->samples).values)[1]}(0);
            on_device(d->flags)[2] = on_device(d->flags)[0];
            on_device<AsFloat>(d->precise)[1] = on_device<AsFloat>(d->precise)[0];
          });
    }
    BOOST_TEST(counts_from(e.plain, 4));
    BOOST_TEST((e.flags == std::vector{true, false, true}));
    BOOST_TEST(precise[1] == static_cast<double>(0.1F));
  }
}

BOOST_AUTO_TEST_CASE(arrays_of_twins_merge_in_any_order_and_travel_in_their_own_size) {
  Vec v = vec(100);
  {
    const DataRegion region(exec, tofrom(v.data + 50, 1).with(AsFloat{}),
                            tofrom(v.data + 40, 60).with(AsFloat{}),
                            tofrom(v.data, 60).with(AsFloat{}));
    float* const d = region.device<AsFloat>(v.data);
    BOOST_TEST(region.device<AsFloat>(v.data + 70) == d + 70);
    Kokkos::parallel_for(100, KOKKOS_LAMBDA(int i) { d[i] += 1; });
  }
  BOOST_TEST(counts_from(v, 1));
  BOOST_TEST((uploaded() == 400 && downloaded() == 400));
}

BOOST_AUTO_TEST_CASE(a_handle_of_the_users_own_works_like_the_built_in_ones) {
  for (const Executor& where : {exec, Executor()}) {
    std::vector<Text> texts{{std::string(40, 'a')}, {"too long to lie inside the string"}};
    {
      const DataRegion region(where, tofrom(texts));
      const auto d = region.device(texts);
      Kokkos::parallel_for(2, KOKKOS_LAMBDA(int i) { on_device(d[i])[0] -= 'a' - 'A'; });
    }
    BOOST_TEST(texts[1].letters == "Too long to lie inside the string");

    Text text{"short"};
    BOOST_TEST(mentions(message_of<ArgumentError>([&] { enter_data(where, to(&text, 1)); }),
                        "inside itself"));
  }
}

BOOST_AUTO_TEST_CASE(twins_are_released_when_a_call_fails) {
  std::string stages;
  Samples samples{{1}, &stages};
  Vec broken{3, nullptr};
  BOOST_CHECK_THROW(enter_data(exec, to(samples), to(broken)), ArgumentError);
  BOOST_TEST(stages == "apr");
}

BOOST_AUTO_TEST_CASE(objects_with_twins_that_were_swapped_need_an_update) {
  Samples one{{1, 2}};
  Samples other{{3, 4}};
  DataRegion region(exec, tofrom(one), tofrom(other));
  std::swap(one, other);
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { std::ignore = region.device(one); }),
                      "was swapped"));
  BOOST_CHECK_THROW(region.close(), ArgumentError);
  update(exec, to(one), to(other));
  region.close();
  BOOST_TEST((one.values.front() == 3 && other.values.front() == 1));
}

BOOST_AUTO_TEST_CASE(data_with_twins_has_no_second_copy_that_is_written) {
  std::vector<double> values = ramp(8);
  std::vector<double> out(8);
  {
    const DataRegion region(exec, tofrom(values.data(), 8).with(AsFloat{}));
    BOOST_CHECK_THROW(parallel_for_chunked(exec, 8, twice(values, out)), OverlapError);
    BOOST_CHECK_THROW(enter_data(exec, to(values.data() + 7, 1)), OverlapError);
  }
  const DataRegion region(exec, to(values));
  BOOST_CHECK_THROW(enter_data(exec, tofrom(values.data(), 8).with(AsFloat{})), OverlapError);
  const DataRegion read_only(exec, to(values.data(), 8).with(AsFloat{}));
  parallel_for_chunked(exec, 8, twice(values, out));
  BOOST_TEST(out[7] == 14);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
