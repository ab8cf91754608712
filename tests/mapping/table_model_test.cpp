// Tests random mapping calls on random pointer graphs against a reference model of the table.
#include "mapping/table_model.hpp"

#include "support/mapping.hpp"
#include "support/random.hpp"

namespace millrace::test {

struct Node {
  double value = 0;
  Index len = 0;
  double* data = nullptr;
  Node* next = nullptr;
  int kid_count = 0;
  Node* kids = nullptr;
};

}  // namespace millrace::test

template <>
struct millrace::mapper<millrace::test::Node> {
  static auto describe(test::Node& n) {
    return std::tuple{tofrom(n.data, n.len), to(n.next), tofrom(n.kids, n.kid_count)};
  }
};

namespace millrace::test {

/// Nodes are the first cells of the model, and numbers the rest.
class GraphTrial {
 public:
  GraphTrial(int seed, Executor exec)
      : random_(seed),
        exec_(std::move(exec)),
        nodes_(random_.between(1, 14)),
        numbers_(random_.pick({10, 60, 500})),
        model_(node_count(), node_count() + std::ssize(numbers_)) {
    // Each start has one length, so that a pointer tells which length belongs to it.
    const Index longest = random_.pick({2, 12, 150});
    for (Node& node : nodes_) {
      if (!random_.one_in(4)) {
        const Index first = random_.between(0, std::ssize(numbers_) - 1);
        node.data = &numbers_[first];
        node.len = std::min((first * 7) % (longest + 1), std::ssize(numbers_) - first);
      }
      if (random_.one_in(2)) node.next = &any_node();
      if (random_.one_in(4)) {
        node.kids = &any_node();
        const Index first = node.kids - nodes_.data();
        node.kid_count = static_cast<int>(std::min(first % 4, node_count() - first));
      }
    }
    shapes_ = nodes_;
    for (Index c = 0; c < std::ssize(model_.host); ++c) write_on_host(c);
  }

  /// Returns a description of what went wrong, or an empty string.
  std::string run(int steps) {
    for (int step = 0; step < steps || !regions_.empty() || !entries_.empty(); ++step) {
      const Index choice = step < steps ? random_.between(0, 11) : random_.between(2, 3);
      if (choice < 2) enter(choice == 0);
      if (choice == 2) close_region();
      if (choice == 3) exit_entry();
      if (choice == 4 || choice == 5) update_node(choice == 4);
      if (choice == 6) swap_pointers();
      if (choice > 6) write(choice > 8);
      compare();
      if (!fault_.empty())
        return "step " + std::to_string(step) + ", choice " + std::to_string(choice) + ": " +
               fault_;
    }
    return model_.blocks() == 0 ? "" : "the model has blocks left";
  }

 private:
  struct Region {
    std::unique_ptr<DataRegion> region;
    TableModel::Reference reference;
    Node* root;
    bool returns;
    bool always;
  };
  struct Entry {
    TableModel::Reference reference;
    Node* root;
  };

  [[nodiscard]] Index node_count() const { return std::ssize(nodes_); }
  Node& any_node() { return nodes_[random_.between(0, node_count() - 1)]; }
  double& cell(Index c) { return c < node_count() ? nodes_[c].value : numbers_[c - node_count()]; }
  Cells cells_of(const Node* first, Index count) {
    return {first - nodes_.data(), first - nodes_.data() + count};
  }
  void expect(bool right, const char* what) {
    if (!right && fault_.empty()) fault_ = what;
  }

  Closure reach(Node& root) {
    Closure found{{cells_of(&root, 1), true, true}};
    std::set<std::pair<Index, bool>> seen;
    for (std::size_t next = 0; next < found.size(); ++next) {
      const Reached from = found[next];
      for (Index n = from.cells.begin; n < from.cells.end && from.structs; ++n) {
        if (!seen.emplace(n, from.returns).second) continue;
        const Node& node = nodes_[n];
        const Index first = node.len > 0 ? node_count() + (node.data - numbers_.data()) : 0;
        if (node.len > 0) found.push_back({{first, first + node.len}, false, from.returns});
        if (node.next != nullptr) found.push_back({cells_of(node.next, 1), true, false});
        if (node.kid_count > 0)
          found.push_back({cells_of(node.kids, node.kid_count), true, from.returns});
      }
    }
    return found;
  }

  /// A reference to an empty array counts for the block that its pointer is in, or just past.
  void reference_empty_arrays(TableModel::Reference& reference) {
    const auto hold = [&](Index at, Cells row) {
      for (const Index c : {at, at - 1}) {
        TableModel::Block* const block =
            row.holds({c, c + 1}) ? model_.block_of({c, c + 1}) : nullptr;
        if (block == nullptr) continue;
        if (reference.blocks.insert(block).second) ++block->ref_count;
        return;
      }
    };
    for (const Reached& r : reference.recorded) {
      for (Index n = r.cells.begin; n < r.cells.end && r.structs; ++n) {
        const Node& node = nodes_[n];
        if (node.data != nullptr && node.len == 0) {
          hold(node_count() + (node.data - numbers_.data()),
               {node_count(), std::ssize(model_.host)});
        }
        if (node.kids != nullptr && node.kid_count == 0)
          hold(node.kids - nodes_.data(), {0, node_count()});
      }
    }
  }

  template <class Call>
  bool succeeds(bool should, const Call& call) {
    const bool did = message_of<ArgumentError>(call) == "nothing was thrown";
    expect(did == should, should ? "a call failed" : "a call did not fail");
    return did && should;
  }

  void enter(bool scoped) {
    Node& root = any_node();
    const Closure reached = reach(root);
    const Index way = random_.between(0, 4);
    const bool waits = random_.one_in(2);
    std::unique_ptr<DataRegion> region;
    const auto call = [&](const auto& one) {
      if (!scoped) return waits ? enter_data(exec_, one) : enter_data(exec_, nowait, one).wait();
      region = waits ? std::make_unique<DataRegion>(exec_, one)
                     : std::make_unique<DataRegion>(exec_, nowait, one);
      region->wait();
    };
    if (!succeeds(!model_.overlaps(reached), [&] {
          if (way == 0) call(alloc(root));
          if (way == 1) call(to(root));
          if (way == 2) call(from(root));
          if (way == 3) call(tofrom(root));
          if (way == 4) call(tofrom(root).always());
        })) {
      return;
    }
    TableModel::Reference reference = model_.enter(reached, way != 0, way == 4);
    reference_empty_arrays(reference);
    if (scoped) regions_.push_back({std::move(region), reference, &root, way >= 2, way == 4});
    if (!scoped) entries_.push_back({reference, &root});
    compare_pointers(reached);
  }

  /// The cells that were recorded on entry and are still mapped, and those that `root` reaches now.
  Closure wanted_back(const TableModel::Reference& reference, Node& root) {
    Closure wanted = reach(root);
    for (const Reached& r : reference.recorded) {
      if (reference.blocks.contains(model_.block_of(r.cells))) wanted.push_back(r);
    }
    return wanted;
  }

  void close_region() {
    if (regions_.empty()) return;
    const auto one = regions_.begin() + random_.between(0, std::ssize(regions_) - 1);
    if (random_.one_in(2)) one->region->close(nowait).wait();
    one->region.reset();
    model_.leave({one->reference.blocks.begin(), one->reference.blocks.end()},
                 one->returns ? wanted_back(one->reference, *one->root) : Closure{}, one->always,
                 false);
    regions_.erase(one);
  }

  void exit_entry() {
    if (entries_.empty()) return;
    Node& root = *entries_[random_.between(0, std::ssize(entries_) - 1)].root;
    const auto is_of_root = [&](const Entry& entry) { return entry.root == &root; };
    const auto latest = std::find_if(entries_.rbegin(), entries_.rend(), is_of_root);
    const TableModel::Reference reference = latest->reference;
    if (random_.one_in(6) && may_erase(root)) return erase_entries(root);
    entries_.erase(std::next(latest).base());
    const bool returns = !random_.one_in(3);
    if (!returns) exit_data(exec_, release(root));
    if (returns)
      random_.one_in(2) ? exit_data(exec_, from(root))
                        : exit_data(exec_, nowait, from(root)).wait();
    model_.leave({reference.blocks.begin(), reference.blocks.end()},
                 returns ? wanted_back(reference, root) : Closure{}, false, !returns);
  }

  std::set<TableModel::Block*> entered_with(const Node& root) {
    std::set<TableModel::Block*> blocks;
    for (const Entry& entry : entries_) {
      if (entry.root == &root)
        blocks.insert(entry.reference.blocks.begin(), entry.reference.blocks.end());
    }
    return blocks;
  }

  /// Erasing the root of another entry would leave no object through which that entry could exit.
  bool may_erase(const Node& root) {
    const std::set<TableModel::Block*> blocks = entered_with(root);
    return std::none_of(entries_.begin(), entries_.end(), [&](const Entry& entry) {
      return entry.root != &root && blocks.contains(model_.block_of(cells_of(entry.root, 1)));
    });
  }

  void erase_entries(Node& root) {
    exit_data(exec_, erase(root));
    std::vector<TableModel::Block*> dropped;
    for (TableModel::Block* block : entered_with(root)) {
      for (Entry& entry : entries_) {
        if (entry.reference.blocks.erase(block) > 0) dropped.push_back(block);
      }
    }
    std::erase_if(entries_, [&](const Entry& entry) { return entry.root == &root; });
    for (Entry& entry : entries_) {
      std::erase_if(entry.reference.recorded, [&](const Reached& r) {
        return !entry.reference.blocks.contains(model_.block_of(r.cells));
      });
    }
    model_.leave(dropped, {}, false, true);
  }

  void update_node(bool to_device) {
    Node& root = any_node();
    const Closure reached = reach(root);
    const auto call = [&](const auto& one) {
      random_.one_in(2) ? update(exec_, one) : update(exec_, nowait, one).wait();
    };
    if (!succeeds(model_.all_present(reached),
                  [&] { to_device ? call(to(root)) : call(from(root)); }))
      return;
    model_.update(reached, to_device);
    compare_pointers(reached);
  }

  void swap_pointers() {
    const Index a = random_.between(0, node_count() - 1);
    const Index b = random_.between(0, node_count() - 1);
    const Index which = random_.between(0, 2);
    for (std::vector<Node>* nodes : {&nodes_, &shapes_}) {
      Node& one = (*nodes)[a];
      Node& other = (*nodes)[b];
      if (which == 0) std::swap(one.next, other.next);
      if (which == 1) std::swap(one.data, other.data), std::swap(one.len, other.len);
      if (which == 2) std::swap(one.kids, other.kids), std::swap(one.kid_count, other.kid_count);
    }
  }

  void write_on_host(Index c) { model_.host[c] = cell(c) = ++last_value_; }

  void write(bool on_the_device) {
    const Index first =
        random_.between(0, (random_.one_in(2) ? node_count() : std::ssize(model_.host)) - 1);
    for (Index c = first; c < std::min(first + 8, std::ssize(model_.host)); ++c) {
      if (!on_the_device) write_on_host(c);
      if (!on_the_device || model_.block_of({c, c + 1}) == nullptr) continue;
      poke(device(exec_, &cell(c)), ++last_value_);
      model_.device[c] = last_value_;
    }
  }

  void compare_pointers(const Closure& reached) {
    for (const Reached& r : reached) {
      for (Index n = r.cells.begin; n < r.cells.end && r.structs; ++n) {
        Node& node = nodes_[n];
        const Node seen = peek(device(exec_, node));
        expect(seen.len == node.len && seen.kid_count == node.kid_count, "a length on the device");
        expect(seen.next == device(exec_, node.next), "a pointer to a node");
        expect(node.len == 0 || seen.data == device(exec_, node.data), "a pointer to numbers");
        expect(node.kid_count == 0 || seen.kids == device(exec_, node.kids), "a pointer to nodes");
        expect(node.data != nullptr || seen.data == nullptr, "a null pointer");
      }
    }
  }

  void compare() {
    expect(report(exec_).total().present_blocks == model_.blocks(), "the number of blocks");
    for (Index n = 0; n < node_count(); ++n) {
      const auto shape = [](const Node& x) {
        return std::tie(x.len, x.data, x.next, x.kid_count, x.kids);
      };
      expect(shape(nodes_[n]) == shape(shapes_[n]), "a pointer or a length on the host");
    }
    for (Index c = 0; c < std::ssize(model_.host); ++c) {
      expect(model_.host[c].value_or(cell(c)) == cell(c) || !model_.host[c], "a value on the host");
    }
    for (int sample = 0; sample < 6; ++sample) {
      const Index c = random_.between(0, (sample < 3 ? node_count() : std::ssize(model_.host)) - 1);
      const bool is_there = model_.block_of({c, c + 1}) != nullptr;
      expect(is_present(exec_, &cell(c)) == is_there, "what is present");
      if (const std::optional<double> value = model_.device[c]; value && fault_.empty()) {
        expect(peek(device(exec_, &cell(c))) == *value, "a value on the device");
      }
    }
  }

  Random random_;
  Executor exec_;
  std::vector<Node> nodes_;
  /// The pointers and lengths that the host must have.
  std::vector<Node> shapes_;
  std::vector<double> numbers_;
  TableModel model_;
  std::vector<Region> regions_;
  std::vector<Entry> entries_;
  double last_value_ = 0;
  std::string fault_;
};

BOOST_FIXTURE_TEST_SUITE(mapping_against_model, WithPresentTable)

BOOST_AUTO_TEST_CASE(random_calls_on_random_graphs_do_what_the_model_does) {
  for (int seed = 0; seed < seeds(200); ++seed) {
    injector->stalls = seed % 4 == 0;
    BOOST_TEST_CONTEXT("seed " << seed) {
      BOOST_TEST_REQUIRE(GraphTrial(seed, seed % 5 == 4 ? staged() : exec).run(60) == "");
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
