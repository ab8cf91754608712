// Tests how the limits of control groups are read, on made-up file systems.
#include "backend/host/cgroup.hpp"

#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <fstream>
#include <map>
#include <millrace/runtime/host_memory.hpp>
#include <string>

#include "backend/backend.hpp"
#include "backend/host/topology.hpp"

namespace millrace::test {
namespace {

using MockFiles = std::map<std::string, std::string>;

template <class Read>
auto read_from(const MockFiles& files, const Read& read) {
  const auto root =
      std::filesystem::temp_directory_path() / ("millrace-cgroups-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  auto result = read(root);
  std::filesystem::remove_all(root);
  return result;
}

detail::CgroupLimits limits_with(const MockFiles& files) {
  return read_from(files, detail::read_cgroup_limits);
}

double available_with(const MockFiles& files) {
  return read_from(files, [](const std::filesystem::path& root) {
    return detail::read_available_bytes(root, detail::read_cgroup_limits(root));
  });
}

bool is_unlimited(const detail::CgroupLimits& limits) {
  return std::isinf(limits.memory_bytes) && std::isinf(limits.cores);
}

constexpr const char* unified_mount = "30 24 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw";

}  // namespace

BOOST_AUTO_TEST_SUITE(cgroup_limits)

BOOST_AUTO_TEST_CASE(in_version_2_the_tightest_ancestor_binds_and_no_sibling_does) {
  const auto limits = limits_with({{"proc/self/cgroup", "0::/job/step:0/task"},
                                   {"proc/self/mountinfo", unified_mount},
                                   {"cg/job/memory.max", "8589934592"},
                                   {"cg/job/cpu.max", "400000 100000"},
                                   {"cg/job/step:0/memory.max", "17179869184"},
                                   {"cg/job/step:0/cpu.max", "125000 50000"},
                                   {"cg/job/step:0/task/memory.max", "max"},
                                   {"cg/job/step:0/task/cpu.max", "max 100000"},
                                   {"cg/job/other/memory.max", "4096"}});
  BOOST_TEST(limits.memory_bytes == 8589934592.0);
  BOOST_TEST(limits.cores == 2.5);
}

BOOST_AUTO_TEST_CASE(a_container_with_a_namespace_has_its_limits_at_the_top) {
  const auto limits = limits_with({{"proc/self/cgroup", "0::/"},
                                   {"proc/self/mountinfo", unified_mount},
                                   {"cg/memory.max", "1048576"},
                                   {"cg/cpu.max", "50000 100000"}});
  BOOST_TEST(limits.memory_bytes == 1048576.0);
  BOOST_TEST(limits.cores == 0.5);
}

BOOST_AUTO_TEST_CASE(in_version_1_each_controller_has_its_mount_which_may_start_at_any_group) {
  MockFiles files{
      {"proc/self/cgroup", "5:cpuset:/other\n4:memory:/pod/app\n2:cpu,cpuacct:/pod/app\n0::/"},
      {"proc/self/mountinfo",
       "35 30 0:31 / /set rw - cgroup cgroup rw,cpuset\n"
       "36 30 0:32 /pod /my\\040memory rw - cgroup cgroup rw,memory\n"
       "37 30 0:33 / /cpu rw master:9 - cgroup cgroup rw,cpu,cpuacct"},
      {"my memory/memory.limit_in_bytes", "9223372036854771712"},
      {"my memory/app/memory.limit_in_bytes", "2097152"},
      {"cpu/pod/cpu.cfs_quota_us", "300000"},
      {"cpu/pod/cpu.cfs_period_us", "100000"},
      {"cpu/pod/app/cpu.cfs_quota_us", "-1"},
      {"cpu/pod/app/cpu.cfs_period_us", "100000"},
      {"set/cpu.cfs_quota_us", "1000"},
      {"set/cpu.cfs_period_us", "100000"}};
  BOOST_TEST(limits_with(files).memory_bytes == 2097152.0);
  BOOST_TEST(limits_with(files).cores == 3.0);

  files["my memory/app/memory.stat"] = "cache 12\nhierarchical_memory_limit 1048576\nrss 8";
  BOOST_TEST(limits_with(files).memory_bytes == 1048576.0);
}

BOOST_AUTO_TEST_CASE(files_that_are_missing_or_of_another_group_set_no_limit) {
  BOOST_TEST(is_unlimited(limits_with({})));
  BOOST_TEST(is_unlimited(limits_with({{"proc/self/cgroup", "0::/../outside"},
                                       {"proc/self/mountinfo", unified_mount},
                                       {"cg/memory.max", "4096"}})));
}

BOOST_AUTO_TEST_CASE(the_system_keeps_a_reserve_of_at_most_2_gib) {
  const auto with = [](const std::string& total, const std::string& available) {
    return available_with({{"proc/meminfo", "MemTotal:  " + total + " kB\nMemFree: 1 kB\n" +
                                                "MemAvailable:  " + available + " kB"}});
  };
  BOOST_TEST(with("3200", "1000") == 900.0 * 1024);
  BOOST_TEST(with("3200", "99") == 0.0);
  BOOST_TEST(with("1073741824", "3145728") == 1073741824.0);
  BOOST_TEST(std::isinf(available_with({{"proc/meminfo", "MemTotal: 3200 kB"}})));
}

BOOST_AUTO_TEST_CASE(the_group_with_the_least_left_binds_and_file_cache_counts_as_left) {
  MockFiles files{
      {"proc/meminfo", "MemTotal: 3200 kB\nMemAvailable: 1000 kB"},
      {"proc/self/cgroup", "0::/job/task"},
      {"proc/self/mountinfo", unified_mount},
      {"cg/job/memory.max", "64000"},
      {"cg/job/memory.current", "30000"},
      {"cg/job/memory.stat", "file 9000\nshmem 6000\ninactive_file 2000\nactive_file 1000"},
      {"cg/job/task/memory.max", "32000"},
      {"cg/job/task/memory.current", "10000"}};
  BOOST_TEST(available_with(files) == 32000.0 - 10000 - 1000);
  files["cg/job/memory.current"] = "60000";
  BOOST_TEST(available_with(files) == 64000.0 - 60000 + 3000 - 2000);
  files["proc/meminfo"] = "MemTotal: 3200 kB\nMemAvailable: 101 kB";
  BOOST_TEST(available_with(files) == 1024.0);
  files["cg/job/memory.current"] = "70000";
  BOOST_TEST(available_with(files) == 0.0);
}

BOOST_AUTO_TEST_CASE(version_1_counts_the_cache_of_descendants_and_the_limit_of_unseen_groups) {
  MockFiles files{{"proc/self/cgroup", "4:memory:/pod"},
                  {"proc/self/mountinfo", "36 30 0:32 /pod /cg rw - cgroup cgroup rw,memory"},
                  {"cg/memory.limit_in_bytes", "9223372036854771712"},
                  {"cg/memory.usage_in_bytes", "20000"}};
  BOOST_TEST(limits_with(files).memory_groups.empty());
  files["cg/memory.stat"] =
      "inactive_file 1\nactive_file 2\nhierarchical_memory_limit 32000\n"
      "total_inactive_file 4000\ntotal_active_file 500";
  BOOST_TEST(available_with(files) == 32000.0 - 20000 + 4500 - 1000);
}

BOOST_AUTO_TEST_CASE(the_host_keeps_within_the_limits_of_this_process) {
  const detail::CgroupLimits& limits = detail::cgroup_limits();
  BOOST_TEST(static_cast<double>(host_memory_bytes()) <= limits.memory_bytes);
  BOOST_TEST(detail::make_host_backend()->memory_bytes() == host_memory_bytes());
  BOOST_TEST(detail::available_host_bytes() > 0);
  BOOST_TEST(static_cast<std::size_t>(detail::available_host_bytes()) < host_memory_bytes());
  BOOST_TEST(detail::usable_cores() <= std::ceil(limits.cores));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
