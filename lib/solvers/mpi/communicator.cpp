#include <algorithm>
#include <millrace/core/error.hpp>
#include <millrace/mpi.hpp>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "solvers/peers.hpp"

namespace millrace::mpi {
namespace {

using detail::Pending;
using detail::Vote;

class MpiRequest final : public detail::Request {
 public:
  MpiRequest() = default;
  MpiRequest(const MpiRequest&) = delete;
  MpiRequest& operator=(const MpiRequest&) = delete;
  // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it was started through `handle`.
  ~MpiRequest() override { MPI_Wait(&handle, MPI_STATUS_IGNORE); }

  [[nodiscard]] bool is_done() override {
    int done = 0;
    MPI_Test(&handle, &done, MPI_STATUS_IGNORE);
    return done != 0;
  }

  MPI_Request handle = MPI_REQUEST_NULL;
};

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's.
void join_votes(void* earlier, void* later, int* count, MPI_Datatype* /*type*/) {
  for (int v = 0; v < *count; ++v) {
    const Vote& one = static_cast<const Vote*>(earlier)[v];
    Vote& other = static_cast<Vote*>(later)[v];
    other = {std::max(one.largest, other.largest), one.sum + other.sum,
             std::min(one.least, other.least)};
  }
}

MPI_Datatype block_of(int bytes) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(bytes, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  return type;
}

bool holds(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

int asked(int (*question)(MPI_Comm, int*), MPI_Comm communicator) {
  int answer = 0;
  question(communicator, &answer);
  return answer;
}

#ifdef MPIX_CUDA_AWARE_SUPPORT

/// Whether a switch of MPI exists, and is off.
bool is_off(const char* name) {
  int provided = 0;
  int number = 0;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  // Open MPI gives the whole process the thread level that is asked for here.
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (MPI_T_init_thread(level, &provided) != MPI_SUCCESS) return false;
  const bool exists = MPI_T_cvar_get_index(name, &number) == MPI_SUCCESS &&
                      MPI_T_cvar_handle_alloc(number, nullptr, &handle, &count) == MPI_SUCCESS;
  // It has room for a bool or an int.
  int value = 0;
  if (exists) {
    MPI_T_cvar_read(handle, &value);
    MPI_T_cvar_handle_free(&handle);
  }
  MPI_T_finalize();
  return exists && value == 0;
}

bool supports_cuda() {
  // Open MPI 4 answers only for how it was built.
  static const bool supports = MPIX_Query_cuda_support() != 0 && !is_off("opal_cuda_support");
  return supports;
}

#else

bool supports_cuda() { return false; }

#endif

class Communicator final : public detail::Peers {
 public:
  Communicator(MPI_Comm given, bool direct)
      : Peers(asked(MPI_Comm_rank, given), asked(MPI_Comm_size, given), direct),
        unit_(block_of(detail::message_unit)),
        vote_(block_of(sizeof(Vote))) {
    MPI_Comm_dup(given, &own_);
    MPI_Comm_set_errhandler(own_, MPI_ERRORS_ARE_FATAL);
    // Not commutative, so that sums go in the order of the ranks.
    MPI_Op_create(join_votes, 0, &join_);
  }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  ~Communicator() override {
    if (holds(MPI_Finalized)) return;
    MPI_Op_free(&join_);
    MPI_Type_free(&vote_);
    MPI_Type_free(&unit_);
    MPI_Comm_free(&own_);
  }

  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): a request waits when it is destroyed.
  [[nodiscard]] Pending send(int to, int tag, std::span<const std::byte> message) override {
    auto request = std::make_unique<MpiRequest>();
    MPI_Issend(message.data(), units_of(message), unit_, to, tag, own_, &request->handle);
    ++traffic.messages;
    traffic.bytes += message.size();
    return request;
  }

  [[nodiscard]] Pending receive(int from, int tag, std::span<std::byte> message) override {
    auto request = std::make_unique<MpiRequest>();
    MPI_Irecv(message.data(), units_of(message), unit_, from, tag, own_, &request->handle);
    return request;
  }

  [[nodiscard]] Pending reduce(Vote& vote) override {
    auto request = std::make_unique<MpiRequest>();
    MPI_Iallreduce(MPI_IN_PLACE, &vote, 1, vote_, join_, own_, &request->handle);
    ++traffic.reductions;
    return request;
  }
  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

  void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const auto bytes = static_cast<int>(own.size());
    MPI_Allgather(own.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, own_);
    ++traffic.reductions;
  }

  void broadcast(int root, std::span<std::byte> bytes) override {
    MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, root, own_);
  }

 private:
  static int units_of(std::span<const std::byte> message) {
    return static_cast<int>(message.size() / detail::message_unit);
  }

  MPI_Comm own_ = MPI_COMM_NULL;
  MPI_Datatype unit_;
  MPI_Datatype vote_;
  MPI_Op join_ = MPI_OP_NULL;
};

}  // namespace

Ranks ranks_of(MPI_Comm communicator, DeviceBuffers buffers) {
  if (!holds(MPI_Initialized) || holds(MPI_Finalized)) {
    throw ArgumentError("ranks_of must be called between MPI_Init and MPI_Finalize");
  }
  if (communicator == MPI_COMM_NULL || asked(MPI_Comm_test_inter, communicator) != 0) {
    throw ArgumentError("ranks_of needs an intracommunicator that this process belongs to");
  }
  const bool direct =
      buffers == DeviceBuffers::automatic ? supports_cuda() : buffers == DeviceBuffers::direct;
  return Ranks(std::make_shared<Communicator>(communicator, direct));
}

}  // namespace millrace::mpi
