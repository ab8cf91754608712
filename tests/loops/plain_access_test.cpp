// Tests bodies that reach memory without a window: through a View, a pointer or `this`.
#include <sys/mman.h>
#include <unistd.h>

#include "backend/host/topology.hpp"
#include "engine/seed_sample.hpp"
#include "support/blur.hpp"
#include "support/mapping.hpp"

namespace millrace::test::plain_access_tests {

/// Memory that both kernels and the host can use, and on which a window streams.
using Pinned = Kokkos::View<unsigned*, Kokkos::SharedHostPinnedSpace>;
using Field = Window<unsigned, 1>;

namespace {

Pinned numbered(Index n) {
  Pinned view("numbered", n);
  std::iota(view.data(), view.data() + n, 0U);
  return view;
}

}  // namespace

template <class In, class Out>
struct Neighbours {
  In in;
  Out out;
  /// The struct has padding after this member.
  bool doubles = false;
  double unused = 0.5;

  KOKKOS_FUNCTION void operator()(Index i) const {
    out(i) = (in(i - 1) * 31) + (in(i + 1) * (doubles ? 2 : 1));
  }
};

struct AddToTotal {
  Field in;
  unsigned* total;
  KOKKOS_FUNCTION void operator()(Index i) const { Kokkos::atomic_add(total, in(i)); }
};

struct AddTotal {
  Field out;
  const unsigned* total;
  KOKKOS_FUNCTION void operator()(Index i) const { out(i) += *total; }
};

struct WriteThenRead {
  Field written;
  Pinned read;
  Field out;
  KOKKOS_FUNCTION void operator()(Index i) const {
    written(i) = 7;
    out(i) = 2 * read(i + read.extent_int(0) - written.extent_int(0));
  }
};

struct Increment {
  Field words;
  KOKKOS_FUNCTION void operator()(Index i) const { ++words(i); }
};

/// Adds 1 to the elements of `view`, unless it is told to leave them.
struct IncrementView {
  Pinned view;
  bool does = true;
  KOKKOS_FUNCTION void operator()(Index i) const {
    if (does) ++view(i);
  }
};

struct SetView {
  Pinned view;
  unsigned value;
  KOKKOS_FUNCTION void operator()(Index i) const { view(i) = value; }
};

struct Holder {
  unsigned* words;
};

/// Holds a pointer to an object, as a lambda does that captures `this`.
struct IncrementThrough {
  const Holder* object;
  KOKKOS_FUNCTION void operator()(Index i) const { ++object->words[i]; }
};

struct CopyWords {
  const unsigned* in;
  unsigned* out;
  KOKKOS_FUNCTION void operator()(Index i) const { out[i] = in[i]; }
};

struct LookUp {
  Field words;
  Unshared<Pinned> table;
  KOKKOS_FUNCTION void operator()(Index i) const { words(i) += (*table)(i % 4); }
};

struct CountCalls {
  Window<WriteOnly<unsigned>, 1> even;
  Unshared<unsigned*> calls;
  KOKKOS_FUNCTION void operator()(Index i) const {
    Kokkos::atomic_inc(*calls);
    if (i % 2 == 0) even(i) = 1;
  }
};

namespace {

/// The number of fused passes that a chain of two lambdas takes on a CPU.
std::size_t passes_of_host_lambdas(const Field& words) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const auto body = KOKKOS_LAMBDA(int i) { ++words(i); };
  const auto work = chunked(Kokkos::RangePolicy<Host>(0, 1000)) | for_each(body) | for_each(body);
  return plan_for(Executor(Host(), {.chunk = 99}), work).size();
}

/// A small size for each way to run in chunks, and one that a CPU's last cache cannot hold.
std::vector<std::pair<Executor, Index>> ways() {
  const Index large = (detail::l3_cache_bytes() / Index{sizeof(unsigned)} / 2) + 1000;
  return {
      {Executor(), 1000}, {Executor({.chunk = 99}), 1000}, {staged(99), 1000}, {Executor(), large}};
}

// These bodies are host lambdas, so they are tested only in builds for a CPU.
#ifndef __CUDACC__
using HostLine = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>;

Executor staged_on_host() {
  return Executor(Kokkos::DefaultHostExecutionSpace(), {.chunk = 99, .staging = Staging::always});
}

/// Whether `read(i)` sees what the same iteration has written through `written`.
template <class Read>
bool sees_writes(const Field& written, const Read& read) {
  const Field out("out", 1000);
  parallel_for_chunked(staged_on_host(), HostLine(0, 1000), [written, out, read](Index i) {
    written(i) = 7;
    out(i) = read(i);
  });
  return count_wrong(1000, [&](Index i) { return out(i) == 7 && written(i) == 7; }) == 0;
}

struct Model {
  std::array<double, 100> parameters{};
  Pinned view = numbered(1000);
  Words vector = Words(1000);
  std::vector<Pinned> views{numbered(1000), numbered(1000)};

  [[nodiscard]] auto reader() const {
    return [this](Index i) { return view(i); };
  }
};
#endif

}  // namespace

BOOST_AUTO_TEST_SUITE(access_without_windows)

BOOST_AUTO_TEST_CASE(stages_may_share_a_view) {
  for (const auto& [exec, n] : ways()) {
    const Pinned between("between", n);
    const Field in = window(numbered(n), {.halo = 1});
    const Field out("out", n);
    sync_wait(exec, chunked(Line(1, n - 1)) | for_each(Neighbours<Field, Pinned>{in, between}) |
                        for_each(Line(2, n - 2), Neighbours<Pinned, Field>{between, out}) |
                        for_each(Increment{in}));
    BOOST_TEST(count_wrong(n - 4, [&](Index k) {
                 const auto i = static_cast<unsigned>(k + 2);
                 return out(i) == (961 * (i - 2)) + (62 * i) + i + 2;
               }) == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_later_stage_sees_all_of_an_atomic_total) {
  const Pinned total("total", 1);
  for (const Executor& exec : {Executor({.chunk = 99}), staged(99)}) {
    total(0) = 0;
    const Field words = window(numbered(1000));
    const auto work = chunked(1000) | for_each(AddToTotal{words, total.data()}) |
                      for_each(AddTotal{words, total.data()});
    BOOST_TEST(plan_for(exec, work).front().holds_plain_memory);
    sync_wait(exec, work);
    BOOST_TEST(count_wrong(1000, [&](Index i) { return words(i) == i + 499500; }) == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_callback_sees_scratch_through_a_reference) {
  const Words in = ramp<unsigned>(1000);
  for (const Executor& exec : {Executor({.chunk = 99}), staged(99)}) {
    Words scratch(1000, 7);
    Words out(1000);
    Words seen;
    sync_wait(exec, chunked(inside(in)) | for_each(blur_to_scratch(in, scratch)) |
                        for_each(blur(scratch, out)) |
                        call([&](const auto& /*chunk*/) { seen = scratch; }));
    BOOST_TEST((seen == blurred(in, Words(1000, 7))));
  }
}

BOOST_AUTO_TEST_CASE(plain_values_and_unshared_views_leave_a_pass_whole) {
  const Field words = window(numbered(1000), {.halo = 1});
  const Field out("out", 1000);
  const LookUp look_up{words, unshared(numbered(4))};
  const auto work = chunked(Line(1, 999)) | for_each(look_up) | for_each(look_up) |
                    for_each(Neighbours<Field, Field>{words, out});
  BOOST_TEST(plan_for(staged(99), work).size() == 1U);
  sync_wait(staged(99), work);
  BOOST_TEST(out(6) == (31 * (5 + 2)) + 7 + 6U);
  BOOST_TEST(passes_of_host_lambdas(out) == 1U);
}

BOOST_AUTO_TEST_CASE(a_stage_that_counts_through_an_unshared_pointer_runs_each_iteration_once) {
  const Pinned calls("calls", 1);
  Words scratch(1000);
  Words out(1000);
  sync_wait(Executor({.chunk = 99}),
            chunked(1000) | for_each(CountCalls{window(alloc(scratch)), unshared(calls.data())}) |
                for_each(inside(out), blur(scratch, out)));
  BOOST_TEST(calls(0) == 1000U);
}

BOOST_AUTO_TEST_CASE(a_view_sees_what_a_window_on_its_array_writes) {
  for (const Index first : {0, 300}) {
    const Pinned all = numbered(1000);
    const Field part = window(Kokkos::subview(all, Kokkos::pair<Index, Index>(first, 1000)));
    const Field out("out", 1000 - first);
    parallel_for_chunked(staged(99), 1000 - first, WriteThenRead{part, all, out});
    BOOST_TEST(count_wrong(1000 - first, [&](Index i) { return out(i) == 14 && part(i) == 7; }) ==
               0);
  }
}

#ifndef __CUDACC__
BOOST_AUTO_TEST_CASE(an_array_behind_this_or_a_reference_sees_what_a_window_on_it_writes) {
  Model local;
  BOOST_TEST(sees_writes(window(local.view), local.reader()));
  BOOST_TEST(sees_writes(window(local.vector), [&](Index i) { return local.vector[i]; }));
  BOOST_TEST(sees_writes(window(local.views[0]), [v = local.views](Index i) { return v[0](i); }));
  const auto owned = std::make_unique<Model>();
  BOOST_TEST(sees_writes(window(owned->view), owned->reader()));
  BOOST_TEST(sees_writes(window(owned->views[1]), [&](Index i) { return owned->views[1](i); }));
}

BOOST_AUTO_TEST_CASE(unrelated_tables_and_numbers_like_addresses_leave_a_window_streamed) {
  const std::size_t page = sysconf(_SC_PAGESIZE);
  void* const forbidden = mmap(nullptr, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::vector<std::uintptr_t> table{1, reinterpret_cast<std::uintptr_t>(forbidden),
                                          1U << 30U};
  const Pinned view = numbered(4);
  const Field words = window(numbered(1000));
  const auto body = [words, view, forbidden, entries = table.data()](Index i) {
    words(i) += forbidden != nullptr ? entries[0] + view(2) : 0;
  };
  const Executor exec = staged_on_host();
  parallel_for_chunked(exec, HostLine(0, 1000), body);
  munmap(forbidden, page);
  BOOST_TEST(exec.statistics().peak_bytes > 0U);
  BOOST_TEST(count_wrong(1000, [&](Index i) { return words(i) == i + 3; }) == 0);
}

BOOST_AUTO_TEST_CASE(a_reference_to_an_object_that_holds_a_mapped_array_is_not_refused) {
  const Model model;
  const Executor exec = staged_on_host();
  {
    const DataRegion region(exec, tofrom(model.view));
    parallel_for_chunked(exec, HostLine(0, 1000), [&model, words = window(model.view)](Index i) {
      words(i) += model.views.size();
    });
  }
  BOOST_TEST(count_wrong(1000, [&](Index i) { return model.view(i) == i + 2; }) == 0);
}

BOOST_AUTO_TEST_CASE(a_mapped_array_behind_this_is_the_one_that_its_window_uses) {
  Model model;
  const Field words = window(model.view);
  {
    const Executor exec = staged_on_host();
    const DataRegion region(exec, tofrom(model.view), tofrom(model.vector));
    parallel_for_chunked(exec, HostLine(0, 1000), Increment{words});
    parallel_for_chunked(exec, HostLine(0, 1000), [words, &model](Index i) {
      words(i) *= 2;
      model.view(i) += 5;
      model.vector[i] = words(i);
    });
    BOOST_TEST(model.view(9) == 9U);
  }
  BOOST_TEST(count_wrong(1000, [&](Index i) {
               return words(i) == (2 * (i + 1)) + 5 && model.vector[i] == words(i);
             }) == 0);
}

BOOST_AUTO_TEST_CASE(structs_behind_a_reference_are_used_in_place_or_refused) {
  std::vector<double> values(1000, 1);
  std::vector<Vec> vecs;
  vecs.reserve(values.size());
  for (double& value : values) vecs.push_back({1, &value});
  const auto body = [&vecs, w = window(vecs)](Index i) {
    w(i).data[0] += 2;
    vecs[i].data[0] *= 5;
  };
  const Executor exec = staged_on_host();
  parallel_for_chunked(exec, HostLine(0, 1000), body);
  BOOST_TEST(std::ranges::count(values, 15) == 1000);

  std::vector<Words> rows(1000, Words{1});
  parallel_for_chunked(exec, HostLine(0, 1000), [&rows, w = window(rows)](Index i) {
    on_device(w(i))[0] += 2;
    rows[i][0] *= 5;
  });
  BOOST_TEST(std::ranges::count(rows, Words{15}) == 1000);

  const DataRegion region(exec, tofrom(vecs));
  BOOST_TEST(mentions(
      message_of<ArgumentError>([&] { parallel_for_chunked(exec, HostLine(0, 1000), body); }),
      "may also reach that data through `this`"));
}
#endif

BOOST_AUTO_TEST_CASE(writes_through_a_host_view_of_a_mapped_array_reach_the_device_or_throw) {
  const Pinned all = numbered(1000);
  const Executor exec = staged();
  {
    const DataRegion region(exec, tofrom(all));
    parallel_for_chunked(exec, 1000, IncrementView{all});
    sync_wait(exec,
              chunked(1000) | for_each(IncrementView{all}) | for_each(Increment{window(all)}));
    parallel_for_chunked(exec, 1000, IncrementView{all, false});
    BOOST_TEST(all(0) == 2U);
    parallel_for_chunked(exec, 1000, IncrementView{all});
    update(exec, from(all));
    const Kokkos::View<Holder, Kokkos::SharedHostPinnedSpace> object("object");
    object().words = all.data();
    parallel_for_chunked(exec, 1000, IncrementThrough{object.data()});
    poke(region.device(all).data(), 0);
    parallel_for_chunked(exec, 1000, IncrementView{all, false});
    BOOST_TEST(mentions(message_of<ArgumentError>(
                            [&] { parallel_for_chunked(exec, "late", 1000, IncrementView{all}); }),
                        "loop \"late\" wrote the host's copy of \"numbered\""));
  }
  BOOST_TEST(count_wrong(1000, [&](Index i) { return all(i) == (i > 0 ? i + 5 : 0); }) == 0);
}

BOOST_AUTO_TEST_CASE(a_view_may_write_the_hosts_old_values_over_those_of_a_window) {
  const Executor exec = staged();
  const auto check = [&](const Pinned& all, const auto& clause) {
    const DataRegion region(exec, clause);
    parallel_for_chunked(exec, 1000, Increment{window(all)});
    parallel_for_chunked(exec, 1000, SetView{all, 0});
    update(exec, from(all));
    BOOST_TEST(std::count(all.data(), all.data() + 1000, 0U) == 1000);
  };
  const Pinned zeros("zeros", 1000);
  check(zeros, tofrom(zeros));
  check(zeros, to(zeros));
  check(zeros, alloc(zeros));
}

BOOST_AUTO_TEST_CASE(a_view_reads_what_a_window_has_written_and_elsewhere_the_hosts_values) {
  const Pinned all = numbered(1000);
  const Pinned seen("seen", 1000);
  const Executor exec = staged();
  const DataRegion region(exec, to(all));
  parallel_for_chunked(exec, 600, Increment{window(all)});
  all(700) = 0;
  parallel_for_chunked(exec, 1000, CopyWords{all.data(), seen.data()});
  exec.fence();
  BOOST_TEST((seen(599) == 600 && seen(600) == 600 && seen(700) == 0 && all(599) == 599));

  // A body that holds both copies tells them apart.
  parallel_for_chunked(exec, 1000, CopyWords{all.data(), region.device(all).data()});
  update(exec, from(all));
  BOOST_TEST(all(599) == 599U);
}

BOOST_AUTO_TEST_CASE(a_view_beside_a_window_is_refused_while_their_array_is_mapped) {
  const Pinned all = numbered(1000);
  const Executor exec = staged();
  const DataRegion region(exec, tofrom(all));
  const WriteThenRead body{window(all), all, Field("out", 1000)};
  BOOST_TEST(
      mentions(message_of<ArgumentError>([&] { parallel_for_chunked(exec, "both", 1000, body); }),
               "loop \"both\" holds window \"numbered\" and also a View or a pointer"));
}

BOOST_AUTO_TEST_CASE(a_plain_loop_is_refused_a_window_while_its_array_is_mapped) {
  const Increment body{window(numbered(1000))};
  {
    const Executor exec = staged();
    const DataRegion region(exec, tofrom(body.words));
    parallel_for_chunked(exec, 1000, Increment(body));
    BOOST_TEST(mentions(message_of<ArgumentError>([&] { Kokkos::parallel_for(1000, body); }),
                        "a plain Kokkos loop holds window \"numbered\""));
  }
  Kokkos::parallel_for(1000, body);
  Kokkos::fence();
  BOOST_TEST(count_wrong(1000, [&](Index i) { return body.words(i) == i + 2; }) == 0);
}

BOOST_AUTO_TEST_CASE(random_mixes_of_windows_and_views_give_what_plain_loops_give) {
  const SeedSample sample;
  int shared_passes = 0;
  for (int seed = 0; seed < sample.size / 2; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Random random(seed);
    const Index n = random.between(3, 200);
    const std::array arrays{numbered(n), numbered(n), numbered(n), numbered(n)};
    std::vector<Words> expected(arrays.size(), ramp<unsigned>(n));
    // The last array is scratch at times, so its values afterwards mean nothing.
    const bool has_scratch = random.one_in(2);
    const auto window_on = [&](Index a, Index halo) {
      return has_scratch && a == 3 ? window(alloc(arrays[a]), {.halo = halo})
                                   : window(arrays[a], {.halo = halo});
    };
    const Index stages = random.between(2, 7);
    auto work = chunked(Line(1, n - 1));
    for (Index s = 0; s < stages; ++s) {
      const Index in = random.between(0, 3);
      const Index out = (in + random.between(1, 3)) % 4;
      const bool doubles = random.one_in(2);
      for (Index i = 1; i < n - 1; ++i) {
        expected[out][i] = (expected[in][i - 1] * 31) + (expected[in][i + 1] * (doubles ? 2 : 1));
      }
      const auto add = [&]<class In, class Out>(const In& source, const Out& target) {
        work |= for_each(Neighbours<In, Out>{source, target, doubles});
      };
      switch (random.between(0, 6)) {
        case 0:
          add(arrays[in], window_on(out, 0));
          break;
        case 1:
          add(window_on(in, 1), arrays[out]);
          break;
        case 2:
          add(arrays[in], arrays[out]);
          break;
        default:
          add(window_on(in, 1), window_on(out, 0));
      }
    }
    const Executor exec({.chunk = random.between(1, 20),
                         .staging = random.one_in(2) ? Staging::always : Staging::as_needed});
    shared_passes += std::ssize(plan_for(exec, work)) < stages ? 1 : 0;
    sync_wait(exec, work);
    for (std::size_t a = 0; a < (has_scratch ? 3U : 4U); ++a) {
      BOOST_REQUIRE(std::equal(expected[a].begin(), expected[a].end(), arrays[a].data()));
    }
  }
  BOOST_TEST(shared_passes > sample.size / 10);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::plain_access_tests
