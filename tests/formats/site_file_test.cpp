#include "formats/site_file.hpp"

#include <gtest/gtest.h>

#include "support/scratch.hpp"

namespace limber::formats {
namespace {

constexpr Resources kMachine{.cpus = 8, .memory = 16 * kGiB};

/// A site whose local pool has these keys, from column 30.
std::string pool_with(const std::string& keys) {
  return "pools: {p: {provider: local, " + keys + "}}\n";
}

Pool pool_of(const std::string& keys) {
  return parse_site(pool_with(keys), "site.yaml", kMachine).value().pools.at(0);
}

TEST(SiteFile, ReadsEveryKey) {
  const testing::Scratch scratch;
  const auto file = scratch.write("site.yaml", R"(version: 1
pools:
  rehearsal:
    provider: Local
    memory: 8G
    price: 0.24
    types:
      - {name: small, cpus: 2}
      - {name: large, cpus: 4, memory: 32G, price: 1, speed: 1.5}
    billed_from: START
    billing: 1h
    min_billed: 60s
    boot: 2s
    min: 1
    max: 128
    initial: 2
    launch_rate: 10/30s
    lease: 1m
    shared_files: True
  another: {provider: local}
coordinator: {listen: 0.0.0.0, ports: 9400-9499, advertise: [login1.example.org, "::1"]}
)");
  const Site site = read_site_file(file, kMachine).value();
  const Pool& pool = site.pools.at(0);
  EXPECT_EQ(pool.name, "rehearsal");
  EXPECT_EQ(pool.provider, "local");
  EXPECT_EQ(pool.types.at(0).size, (Resources{2, 8 * kGiB}));
  EXPECT_EQ(pool.types[0].hourly_price, Money{240'000});
  EXPECT_EQ(pool.types.at(1).name, "large");
  EXPECT_EQ(pool.types[1].size, (Resources{4, 32 * kGiB}));
  EXPECT_EQ(pool.types[1].hourly_price, Money{1'000'000});
  EXPECT_EQ(pool.types[1].speed_thousandths, 1500);
  EXPECT_EQ(pool.billing.from, Billing::From::kStart);
  EXPECT_EQ(std::tuple(pool.billing.unit, pool.billing.minimum, pool.boot, pool.lease),
            std::tuple(1h, 60s, 2s, 1min));
  EXPECT_EQ(std::tuple(pool.min, pool.max, pool.initial), std::tuple(1, 128, 2));
  EXPECT_EQ(pool.launch_rate.value().launches, 10);
  EXPECT_EQ(pool.launch_rate.value().per, 30s);
  EXPECT_EQ(site.pools.at(1).name, "another");
  EXPECT_EQ(site.reach.listen, "0.0.0.0");
  EXPECT_EQ(std::tuple(site.reach.first_port, site.reach.last_port), std::tuple(9400, 9499));
  EXPECT_EQ(site.reach.advertise, (std::vector<std::string>{"login1.example.org", "::1"}));
}

TEST(SiteFile, SizesALocalPoolByTheMachine) {
  EXPECT_EQ(pool_of("").types.at(0).size, kMachine);
  for (const auto& [keys, max] :
       std::vector<std::pair<std::string, int>>{{"", 1},
                                                {"cpus: 3", 2},
                                                {"cpus: 64", 1},
                                                {"types: [{name: a}, {name: b, cpus: 2}]", 4},
                                                {"min: 5", 5},
                                                {"initial: 6", 6},
                                                {"max: 0", 0}}) {
    EXPECT_EQ(pool_of(keys).max, max) << keys;
  }
}

TEST(SiteFile, ReadsShortForms) {
  EXPECT_EQ(pool_of("launch_rate: 60/min").launch_rate.value().per, 1min);
  EXPECT_EQ(pool_of("launch_rate: 5/s").launch_rate.value().per, 1s);
  EXPECT_EQ(pool_of("launch_rate: 100/h").launch_rate.value().per, 1h);
  const Reach reach =
      parse_site(pool_with("") + "coordinator: {listen: localhost, ports: 9400, advertise: here}",
                 "site.yaml", kMachine)
          .value()
          .reach;
  EXPECT_EQ(reach.listen, "127.0.0.1");
  EXPECT_EQ(std::tuple(reach.first_port, reach.last_port), std::tuple(9400, 9400));
  EXPECT_EQ(reach.advertise, std::vector<std::string>{"here"});
}

TEST(SiteFile, ReadsHowAPoolBehaves) {
  const Pool pool = pool_of(
      "speed: 2, walltime: 4h, boot: 1m, boot_spread: 10s, queue_wait: 5m, reclaim_after: 2h, "
      "reclaim_notice: 2m, "
      "capacity: 9, bandwidth: 100MB/s, types: [{name: a, capacity: 3}, {name: b, speed: 0.5}]");
  EXPECT_EQ(pool.walltime, 4h);
  EXPECT_EQ(std::tuple(pool.types.at(0).speed_thousandths, pool.types.at(1).speed_thousandths),
            std::tuple(2000, 500));
  const PoolBehaviour& does = pool.behaviour;
  EXPECT_EQ(std::tuple(does.boot_spread, does.queue_wait, does.reclaim_after.value(), does.reclaim_notice),
            std::tuple(10s, 5min, 2h, 2min));
  EXPECT_EQ(does.capacity, 9);
  EXPECT_EQ(does.type_capacity, (std::map<std::string, int>{{"a", 3}}));
  EXPECT_EQ(does.bandwidth, 100 * kMiB);
}

TEST(SiteFile, GivesARehearsalAnyProviderWithItsDefaults) {
  using From = Billing::From;
  for (const auto& [provider, from, is_limited] :
       std::vector<std::tuple<std::string, From, bool>>{{"simulated", From::kRequest, false},
                                                        {"local", From::kRequest, false},
                                                        {"slurm", From::kStart, true},
                                                        {"gridengine", From::kStart, true},
                                                        {"kubernetes", From::kStart, true},
                                                        {"EC2", From::kRequest, true}}) {
    const std::string text =
        "pools: {p: {provider: " + provider + ", shared_files: false, relay: me@bastion}}";
    const Pool pool = parse_site(text, "site.yaml", kMachine, SiteUse::kRehearsal).value().pools.at(0);
    EXPECT_EQ(pool.billing.from, from) << provider;
    EXPECT_EQ(pool.launch_rate.value_or(LaunchRate{}).launches, is_limited ? 60 : 0) << provider;
    EXPECT_EQ(pool.types.at(0).size.cpus, provider == "local" ? kMachine.cpus : 1) << provider;
  }
}

TEST(SiteFile, ExplainsMistakes) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"steps: {}",
       R"(1:1: this is a job file, not a site file; a site file has "pools"; give the job file without --site)"},
      {"version: 1", "1:1: the site has no pools; add one, like pools: {here: {provider: local}}"},
      {"pools: {provider: local}",
       R"(1:9: "provider" stands where a pool's name should; indent it under a pool's name)"},
      {"pools: {p: {cpus: 1}}", R"(1:9: pool "p" has no "provider"; add one, like provider: local)"},
      {"pools: {p: {partition: a, provider: slurm}}",
       R"(1:37: provider "slurm" is not supported yet; use "local")"},
      {"pools: {p: {provider: locl}}", R"(1:23: unknown provider "locl"; did you mean "local"?)"},
      {"pools: {manual: {provider: local}}",
       R"(1:9: pool "manual" is reserved for workers that are started by hand; choose another name)"},
      {pool_with("prise: 1"), R"(1:30: unknown key "prise" in pool "p"; did you mean "price"?)"},
      {pool_with("relay: me@bastion"), R"(1:30: "relay" is not supported yet; remove it)"},
      {"pools: {p: {provider: simulated}}",
       R"(1:23: a simulated pool cannot run tasks; give this file to `limber simulate` or `limber plan`, or use "local")"},
      {pool_with("boot_spread: 5s"), R"(1:43: a boot of 0s cannot be 5s shorter; lower it, or raise "boot")"},
      {pool_with("reclaim_notice: 2m"),
       R"(1:30: no machine of this pool is ever reclaimed; add "reclaim_after", or remove this)"},
      {pool_with("bandwidth: 1Gb/s"),
       R"(1:41: "1Gb/s" is not a number of bytes a second, with its unit; write it like 100M/s; a gigabit is 119M/s)"},
      {pool_with("shared_files: no"), R"(1:44: "shared_files: false" is not supported yet; remove it)"},
      {pool_with("price: $1"), R"(1:37: "$1" is not an amount of money; write a plain number like 12.50)"},
      {pool_with("min: 3, max: 2"), R"(1:35: "min" is 3, but "max" is 2; lower it, or raise "max")"},
      {pool_with("billing: 0"),
       R"(1:39: "billing" must be more than 0; give a duration like 90s, or leave the key out)"},
      {pool_with("billed_from: boot"),
       R"(1:43: workers cannot be billed from "boot"; the choices are request, start)"},
      {pool_with("lease: 500ms"), R"(1:37: "lease" must be at least 1s; leave the key out for 5m)"},
      {pool_with("launch_rate: 60"),
       R"(1:43: "60" is not a launch rate; write it like 60/min, 5/s or 10/30s)"},
      {pool_with("types: [{name: a}, {name: a}]"), R"(1:56: pool "p" has two types named "a"; rename one)"},
      {pool_with("") + "coordinator: {listen: login1}",
       R"(2:23: "login1" is not an IP address; write 0.0.0.0 for every interface; host names go in "advertise", and ports in "ports")"},
      {pool_with("") + "coordinator: {ports: 9499-9400}",
       R"(2:22: "ports" takes a port from 1 to 65535, or a range of them; write it like 9400 or 9400-9499)"},
  };
  for (const auto& [text, message] : mistakes) {
    auto site = parse_site(text, "site.yaml", kMachine);
    ASSERT_FALSE(site) << text;
    site.error().place.value().excerpt.clear();
    EXPECT_EQ(to_text(site.error()), "site.yaml:" + message);
  }
}

}  // namespace
}  // namespace limber::formats
