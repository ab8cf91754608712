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

detail::CgroupLimits limits_with(const std::map<std::string, std::string>& files) {
  const auto root =
      std::filesystem::temp_directory_path() / ("millrace-cgroups-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const detail::CgroupLimits limits = detail::read_cgroup_limits(root);
  std::filesystem::remove_all(root);
  return limits;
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
  std::map<std::string, std::string> files{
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

BOOST_AUTO_TEST_CASE(the_host_keeps_within_the_limits_of_this_process) {
  const detail::CgroupLimits& limits = detail::cgroup_limits();
  BOOST_TEST(static_cast<double>(host_memory_bytes()) <= limits.memory_bytes);
  BOOST_TEST(detail::make_host_backend()->memory_bytes() == host_memory_bytes());
  BOOST_TEST(detail::usable_cores() <= std::ceil(limits.cores));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
