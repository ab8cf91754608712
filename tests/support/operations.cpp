// Runs one small use of each part of the library, and computes its expected result serially.
#include "support/operations.hpp"

#include <sstream>

#include "support/blur.hpp"
#include "support/mapping.hpp"

namespace millrace::test {

struct RaiseOwned {
  Window<Vec, 1> structs;

  KOKKOS_FUNCTION void operator()(Index i) const {
    const Vec& v = structs(i);
    for (std::size_t k = 0; k < v.len; ++k) v.data[k] += 1;
  }
};

namespace {

constexpr Index skipped_every = 7;

/// All that an operation may write.
struct UserData {
  explicit UserData(Index size)
      : in(ramp<unsigned>(size)), middle(size, 5), out(size, 6), owned(ramp(size)) {
    // Some arrays are empty, and the last is large enough to be copied without packing.
    Index first = 0;
    for (std::size_t len = 0; first < size / 4; len = (len + 5) % 12) {
      structs.push_back({len, owned.data() + first});
      first += static_cast<Index>(len) + 1;
    }
    structs.push_back({static_cast<std::size_t>(size - first), owned.data() + first});
  }

  [[nodiscard]] std::vector<double> values() const {
    std::vector<double> all = owned;
    for (const Words* words : {&in, &middle, &out})
      all.insert(all.end(), words->begin(), words->end());
    for (const Vec& v : structs) {
      all.push_back(static_cast<double>(v.len));
      all.push_back(static_cast<double>(v.data - owned.data()));
    }
    all.push_back(sum);
    return all;
  }

  Words in;
  Words middle;
  Words out;
  unsigned sum = 7;
  std::vector<double> owned;
  std::vector<Vec> structs;
};

void run_serially(Operation operation, UserData& data) {
  switch (operation) {
    case Operation::loop:
    case Operation::out_of_bounds:
      data.out = blurred(data.in, data.out, 1, skipped_every);
      return;
    case Operation::reduction:
      data.sum = std::accumulate(data.in.begin(), data.in.end(), 0U);
      return;
    case Operation::chain:
    case Operation::started:
      data.middle = blurred(blurred(data.in, data.in), data.middle, 2, skipped_every);
      data.out = blurred(data.middle, data.out, 2);
      data.sum = std::accumulate(data.out.begin() + 2, data.out.end() - 2, 0U);
      return;
    default:
      for (const Vec& v : data.structs) std::for_each_n(v.data, v.len, [](double& x) { x += 1; });
  }
}

Line inside_on(const Executor& exec, const Words& words, Index border) {
  return {exec.space(), border, std::ssize(words) - border};
}

void do_on_arrays(Operation operation, const Executor& exec, UserData& data) {
  const std::string label = name_of(operation);
  if (operation == Operation::reduction) {
    return parallel_reduce_chunked(exec, label, inside_on(exec, data.in, 0),
                                   SumOfWords{window(to(data.in), {.label = "in"})}, data.sum);
  }
  if (operation == Operation::loop || operation == Operation::out_of_bounds) {
    Blur body = blur(data.in, data.out, skipped_every);
    if (operation == Operation::out_of_bounds) {
      body.in = window(to(std::span(data.in).first(data.in.size() / 2)), {.halo = 1});
    }
    return parallel_for_chunked(exec, label, inside_on(exec, data.in, 1), body);
  }
  Words scratch(data.in.size());
  const auto work =
      chunked(inside_on(exec, data.in, 2)) |
      for_each(label, inside_on(exec, data.in, 1), blur_to_scratch(data.in, scratch)) | barrier() |
      for_each(label, blur(scratch, data.middle, skipped_every)) |
      for_each(label, blur(data.middle, data.out)) |
      reduce(label, SumOfWords{window(to(data.out))}, data.sum);
  operation == Operation::chain ? sync_wait(exec, work) : start(exec, work).wait();
}

void do_on_structs(Operation operation, const Executor& exec, std::vector<Vec>& structs) {
  static const std::vector<double> table(10);
  const auto raise = [&] {
    parallel_for_chunked(exec, name_of(operation), Line(exec.space(), 0, std::ssize(structs)),
                         RaiseOwned{window(structs, {.label = "structs"})});
  };
  if (operation == Operation::region) {
    const DataRegion region(exec, tofrom(structs).label("structs"), to(table));
    raise();
  } else if (operation == Operation::nowait) {
    DataRegion region(exec, nowait, tofrom(structs).label("structs"));
    raise();
    region.close(nowait).wait();
  } else if (operation == Operation::update) {
    const DataRegion region(exec, alloc(structs).label("structs"));
    update(exec, to(structs).label("up"));
    raise();
    update(exec, from(structs).label("down"));
  } else {
    raise();
  }
}

CallOutcome record_outcome(Operation operation, Index size,
                           const std::function<void(UserData&)>& run) {
  UserData data(size);
  UserData plain(size);
  run_serially(operation, plain);
  CallOutcome outcome;
  outcome.before = data.values();
  outcome.right = plain.values();
  outcome.record_error_of([&] { run(data); });
  outcome.after = data.values();
  return outcome;
}

}  // namespace

std::string name_of(Operation operation) {
  constexpr std::array names{"loop",   "reduction", "chain",   "started", "region",
                             "nowait", "update",    "structs", "stray"};
  return names.at(static_cast<std::size_t>(operation));
}

std::ostream& operator<<(std::ostream& out, Operation operation) {
  return out << name_of(operation);
}

CallOutcome attempt(Operation operation, const detail::ExecutorContext& executor, Index size) {
  const Executor exec(executor);
  return record_outcome(operation, size, [&](UserData& data) {
    if (operation >= Operation::region && operation <= Operation::structs) {
      return do_on_structs(operation, exec, data.structs);
    }
    do_on_arrays(operation, exec, data);
  });
}

CallOutcome attempt_without_executor(Index size) {
  return record_outcome(Operation::loop, size, [](UserData& data) {
    parallel_for_chunked("alone", inside(data.in), blur(data.in, data.out, skipped_every));
  });
}

detail::ExecutorContext new_executor(Options options) {
  const Space instance = Kokkos::Experimental::partition_space(Space{}, std::vector{1}).front();
  return Executor(instance, std::move(options)).context();
}

std::size_t present_blocks(const detail::ExecutorContext& executor) {
  return report(Executor(executor)).total().present_blocks;
}

void fence_and_query(const detail::ExecutorContext& executor) {
  const Executor exec(executor);
  exec.fence();
  std::ostringstream text;
  text << exec.statistics().loops << report(exec);
  if (exec.options().trace) exec.write_trace(text);
  release_cached_memory();
}

}  // namespace millrace::test
