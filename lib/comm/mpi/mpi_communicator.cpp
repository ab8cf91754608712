// Implements `Communicator` with MPI. No other file of the library calls MPI.
#include <algorithm>
#include <millrace/comm/detail/communicator.hpp>
#include <millrace/core/error.hpp>
#include <millrace/mpi.hpp>
#include <numeric>
#include <vector>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

namespace millrace::mpi {
namespace {

using detail::AllreduceValue;
using detail::RequestHandle;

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
void combine_values(void* earlier, void* later, int* count, MPI_Datatype* /*type*/) {
  for (int v = 0; v < *count; ++v) {
    const AllreduceValue& one = static_cast<const AllreduceValue*>(earlier)[v];
    AllreduceValue& other = static_cast<AllreduceValue*>(later)[v];
    other = {std::max(one.largest, other.largest), one.sum + other.sum,
             std::min(one.least, other.least)};
  }
}

MPI_Datatype contiguous_type(int bytes) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(bytes, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  return type;
}

/// Calls an MPI function whose last parameter receives an int.
int query(auto function, auto... arguments) {
  int answer = 0;
  function(arguments..., &answer);
  return answer;
}

#ifdef MPIX_CUDA_AWARE_SUPPORT

/// Returns whether the MPI control variable `name` exists and is off.
bool is_off(const char* name) {
  int provided = 0;
  int number = 0;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  // Open MPI gives the whole process the thread level that is requested here.
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (MPI_T_init_thread(level, &provided) != MPI_SUCCESS) return false;
  const bool exists = MPI_T_cvar_get_index(name, &number) == MPI_SUCCESS &&
                      MPI_T_cvar_handle_alloc(number, nullptr, &handle, &count) == MPI_SUCCESS;
  // An int is large enough for a variable of either type, bool or int.
  int value = 0;
  if (exists) {
    MPI_T_cvar_read(handle, &value);
    MPI_T_cvar_handle_free(&handle);
  }
  MPI_T_finalize();
  return exists && value == 0;
}

bool supports_cuda() {
  // Open MPI 4 reports only whether it was built for CUDA, and not whether that is switched on.
  static const bool supports = MPIX_Query_cuda_support() != 0 && !is_off("opal_cuda_support");
  return supports;
}

#else

bool supports_cuda() { return false; }

#endif

class MpiCommunicator final : public detail::Communicator {
 public:
  MpiCommunicator(MPI_Comm given, bool direct)
      : Communicator(query(MPI_Comm_rank, given), query(MPI_Comm_size, given), direct),
        unit_type_(contiguous_type(detail::message_unit)),
        value_type_(contiguous_type(sizeof(AllreduceValue))) {
    MPI_Comm_dup(given, &comm_);
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
    // The operation is declared non-commutative, so that sums are taken in the order of the ranks.
    MPI_Op_create(combine_values, 0, &combine_op_);
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;

  ~MpiCommunicator() override {
    if (query(MPI_Finalized) != 0) return;
    MPI_Op_free(&combine_op_);
    MPI_Type_free(&value_type_);
    MPI_Type_free(&unit_type_);
    MPI_Comm_free(&comm_);
  }

  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): a request waits when it is destroyed.
  [[nodiscard]] RequestHandle send(int to, int tag, std::span<const std::byte> message) override {
    auto request = std::make_unique<MpiRequest>();
    MPI_Issend(message.data(), units_of(message), unit_type_, to, tag, comm_, &request->handle);
    ++traffic.messages;
    traffic.bytes += message.size();
    return request;
  }

  [[nodiscard]] RequestHandle receive(int from, int tag, std::span<std::byte> message) override {
    auto request = std::make_unique<MpiRequest>();
    MPI_Irecv(message.data(), units_of(message), unit_type_, from, tag, comm_, &request->handle);
    return request;
  }

  [[nodiscard]] RequestHandle start_allreduce(AllreduceValue& value) override {
    auto request = std::make_unique<MpiRequest>();
    MPI_Iallreduce(MPI_IN_PLACE, &value, 1, value_type_, combine_op_, comm_, &request->handle);
    ++traffic.reductions;
    return request;
  }
  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

  void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const auto bytes = static_cast<int>(own.size());
    MPI_Allgather(own.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, comm_);
    ++traffic.reductions;
  }

  void concatenate(std::span<const std::byte> own, std::span<const int> counts,
                   std::span<std::byte> all) override {
    std::vector<int> offsets(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
    MPI_Gatherv(own.data(), static_cast<int>(own.size()), MPI_BYTE, all.data(), counts.data(),
                offsets.data(), MPI_BYTE, 0, comm_);
  }

  void broadcast(int root, std::span<std::byte> bytes) override {
    MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, root, comm_);
  }

  [[nodiscard]] double sum_on_node(double own) override {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, node);
    MPI_Comm_free(&node);
    return own;
  }

  void abort(int exit_code) override { MPI_Abort(MPI_COMM_WORLD, exit_code); }

 private:
  static int units_of(std::span<const std::byte> message) {
    return static_cast<int>(message.size() / detail::message_unit);
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Datatype unit_type_;
  MPI_Datatype value_type_;
  MPI_Op combine_op_ = MPI_OP_NULL;
};

}  // namespace

Ranks ranks_of(MPI_Comm communicator, DeviceBuffers buffers) {
  if (query(MPI_Initialized) == 0 || query(MPI_Finalized) != 0) {
    throw ArgumentError("ranks_of must be called between MPI_Init and MPI_Finalize");
  }
  if (communicator == MPI_COMM_NULL || query(MPI_Comm_test_inter, communicator) != 0) {
    throw ArgumentError("ranks_of needs an intracommunicator that this process belongs to");
  }
  const bool direct =
      buffers == DeviceBuffers::automatic ? supports_cuda() : buffers == DeviceBuffers::direct;
  return Ranks(std::make_shared<MpiCommunicator>(communicator, direct));
}

}  // namespace millrace::mpi
