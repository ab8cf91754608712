#include <millrace/mpi.hpp>
#include <numeric>
#include <vector>

#include "common/network.hpp"

namespace millrace::apps {
namespace {

/// MPI's default handler ends the job at an error, so no call has a result to check.
class MpiNetwork final : public Network {
 public:
  MpiNetwork() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    ranks_ = mpi::ranks_of(MPI_COMM_WORLD);
  }

  ~MpiNetwork() override {
    ranks_ = {};
    MPI_Finalize();
  }

  [[nodiscard]] Ranks ranks() const override { return ranks_; }

  std::optional<int> least(int value, double seconds) override {
    least_ = value;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &least_, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
    const double deadline = MPI_Wtime() + seconds;
    for (int done = 0; done == 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
      if (MPI_Wtime() > deadline) return std::nullopt;
    }
    return least_;
  }

  double sum_on_node(double value) override {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, node);
    MPI_Comm_free(&node);
    return value;
  }

  void broadcast(std::span<std::byte> bytes, int from) override {
    MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, from, MPI_COMM_WORLD);
  }

  void gather(std::span<const std::byte> own, std::byte* all) override {
    const auto count = static_cast<int>(own.size());
    MPI_Allgather(own.data(), count, MPI_BYTE, all, count, MPI_BYTE, MPI_COMM_WORLD);
  }

  void concatenate(std::span<const std::byte> own, std::span<const int> counts,
                   std::byte* all) override {
    std::vector<int> offsets(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
    MPI_Gatherv(own.data(), static_cast<int>(own.size()), MPI_BYTE, all, counts.data(),
                offsets.data(), MPI_BYTE, 0, MPI_COMM_WORLD);
  }

  void abort(int code) override { MPI_Abort(MPI_COMM_WORLD, code); }

 private:
  Ranks ranks_;
  /// It outlives a reduction that is given up.
  int least_ = 0;
};

}  // namespace

std::unique_ptr<Network> start_mpi() { return std::make_unique<MpiNetwork>(); }

}  // namespace millrace::apps
