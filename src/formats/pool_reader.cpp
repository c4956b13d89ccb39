#include "formats/pool_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

/// What a pool that is not local has unless it says otherwise, so that a rehearsal is the same on any
/// machine.
constexpr Resources kRemoteWorker{.cpus = 1, .memory = 1024 * kGiB};
constexpr int kRemoteMax = 100;
constexpr LaunchRate kRemoteLaunchRate{.launches = 60, .per = 1min};

std::string read_provider(const Value& provider, SiteUse use) {
  const KeySet providers{.known = {"local"},
                         .unsupported = {"slurm", "gridengine", "ssh", "kubernetes", "command", "desktops",
                                         "ec2", "openstack", "opennebula", "simulated"}};
  std::string name = lower_case(provider.text());
  if (!providers.has(name)) {
    std::vector<std::string> all = providers.known;
    all.insert(all.end(), providers.unsupported.begin(), providers.unsupported.end());
    const std::string near = suggestion(name, all);
    const char* usual = use == SiteUse::kRun ? R"(use "local")" : R"(use "simulated" or "local")";
    provider.refuse("unknown provider " + in_quotes(provider.text()), near.empty() ? usual : near);
  }
  if (use == SiteUse::kRun && name == "simulated") {
    provider.refuse("a simulated pool cannot run tasks",
                    "give this file to `limber simulate` or `limber plan`, or use \"local\"");
  }
  if (use == SiteUse::kRun && name != "local") {
    provider.refuse(fmt::format("provider {} is not supported yet", in_quotes(name)), "use \"local\"");
  }
  return name;
}

int read_speed(const Value& speed) {
  // Money is a plain decimal number, in millionths.
  const auto number = parse_money(speed.text());
  if (!number || number->millionths < 1'000 || number->millionths > 1'000'000'000) {
    speed.refuse(in_quotes(speed.text()) + " is not a speed from 0.001 to 1000",
                 "1.5 is half as fast again as 1");
  }
  return static_cast<int>((number->millionths + 500) / 1'000);
}

/// `type` with the `cpus`, `memory`, `price` and `speed` that `value` gives.
MachineType read_size_and_price(const Value& value, MachineType type) {
  if (const auto cpus = value.find("cpus")) {
    type.size.cpus = cpus->count(1, limits::kCpus);
  }
  if (const auto memory = value.find("memory")) {
    type.size.memory = memory->size();
    if (type.size.memory == 0) {
      memory->refuse("\"memory\" must be more than 0", "give a size like 8G, or leave the key out");
    }
  }
  if (const auto price = value.find("price")) {
    type.hourly_price = price->checked(parse_money(price->text()));
  }
  if (const auto speed = value.find("speed")) {
    type.speed_thousandths = read_speed(*speed);
  }
  return type;
}

MachineType read_type(const Value& value, const MachineType& defaults) {
  const KeySet keys{.known = {"name", "cpus", "memory", "price", "speed", "capacity"},
                    .unsupported = {"gpus"}};
  for (const Value& member : value.members("{name: small, cpus: 2}")) {
    keys.check(member, "a type");
  }
  const auto name = value.find("name");
  if (!name) {
    value.refuse("this type has no \"name\"", "add one, like name: small");
  }
  check_name(name->text(), "type", name->place());
  MachineType type = read_size_and_price(value, defaults);
  type.name = name->text();
  return type;
}

std::vector<MachineType> read_types(const Value& pool, Resources machine) {
  const MachineType defaults = read_size_and_price(pool, {.size = machine});
  const auto list = pool.find("types");
  if (!list) {
    return {defaults};
  }
  if (list->kind() != YamlNode::Kind::kList || list->one_or_many().empty()) {
    list->refuse("\"types\" takes a list of at least one type", "write it like [{name: small, cpus: 2}]");
  }
  std::vector<MachineType> types;
  std::set<std::string> names;
  for (const Value& entry : list->one_or_many()) {
    types.push_back(read_type(entry, defaults));
    if (!names.insert(types.back().name).second) {
      entry.find("name")->refuse(
          fmt::format("pool {} has two types named {}", in_quotes(pool.key()), in_quotes(types.back().name)),
          "rename one");
    }
  }
  return types;
}

Billing read_billing(const Value& pool, const std::string& provider) {
  const bool queues_for_free = provider == "slurm" || provider == "gridengine" || provider == "kubernetes";
  Billing billing{.from = queues_for_free ? Billing::From::kStart : Billing::From::kRequest};
  if (const auto from = pool.find("billed_from")) {
    const std::string word = lower_case(from->text());
    if (word != "request" && word != "start") {
      from->refuse("workers cannot be billed from " + in_quotes(from->text()),
                   suggestion_or_list(word, {"request", "start"}, "the choices are"));
    }
    billing.from = word == "start" ? Billing::From::kStart : Billing::From::kRequest;
  }
  if (const auto unit = pool.find("billing")) {
    billing.unit = unit->positive_duration();
  }
  if (const auto minimum = pool.find("min_billed")) {
    billing.minimum = minimum->duration();
  }
  return billing;
}

void read_worker_counts(const Value& value, Resources machine, Pool& pool) {
  const auto max = value.find("max");
  const int most = max ? max->count(0, limits::kWorkersInPool) : limits::kWorkersInPool;
  const auto read_count = [&](std::string_view key) {
    const auto given = value.find(key);
    const int count = given ? given->count(0, limits::kWorkersInPool) : 0;
    if (count > most) {
      given->refuse(fmt::format("\"{}\" is {}, but \"max\" is {}", key, count, most),
                    "lower it, or raise \"max\"");
    }
    return count;
  };
  pool.min = read_count("min");
  pool.initial = read_count("initial");
  const auto smallest =
      std::ranges::min_element(pool.types, {}, [](const MachineType& type) { return type.size.cpus; });
  const int usual = pool.provider == "local" ? machine.cpus / smallest->size.cpus : kRemoteMax;
  pool.max = max ? most : std::max({1, usual, pool.min, pool.initial});
}

LaunchRate read_launch_rate(const Value& value) {
  const std::string_view text = value.text();
  if (const std::size_t slash = text.find('/'); slash != std::string_view::npos) {
    const auto launches = parse_count(text.substr(0, slash), 1, 1'000'000);
    const std::string_view period = trimmed(text.substr(slash + 1));
    const bool unit_only = !period.empty() && period.find_first_of("0123456789") == std::string_view::npos;
    const auto per = parse_duration(fmt::format("{}{}", unit_only ? "1" : "", period));
    if (launches && per && *per > 0s) {
      return {.launches = static_cast<int>(*launches), .per = *per};
    }
  }
  value.refuse(in_quotes(text) + " is not a launch rate", "write it like 60/min, 5/s or 10/30s");
}

void read_timing(const Value& value, Pool& pool) {
  if (const auto boot = value.find("boot")) {
    pool.boot = boot->duration();
  }
  if (const auto rate = value.find("launch_rate")) {
    pool.launch_rate = read_launch_rate(*rate);
  } else if (pool.provider != "local" && pool.provider != "simulated") {
    pool.launch_rate = kRemoteLaunchRate;
  }
  if (const auto walltime = value.find("walltime")) {
    pool.walltime = walltime->positive_duration();
  }
  if (const auto lease = value.find("lease")) {
    pool.lease = lease->duration();
    if (pool.lease < 1s) {
      lease->refuse("\"lease\" must be at least 1s", "leave the key out for " + duration_text(kDefaultLease));
    }
  }
}

Bytes read_bandwidth(const Value& value) {
  std::string_view text = trimmed(value.text());
  text.remove_suffix(text.ends_with("/s") || text.ends_with("/S") ? 2 : 0);
  const auto size = parse_size(text);
  const bool may_be_bits = text.ends_with('b');
  if (!size || *size == 0 || may_be_bits ||
      text.find_first_not_of("0123456789. ") == std::string_view::npos) {
    value.refuse(in_quotes(value.text()) + " is not a number of bytes a second, with its unit",
                 "write it like 100M/s; a gigabit is 119M/s");
  }
  return *size;
}

PoolBehaviour read_behaviour(const Value& value, const Pool& pool) {
  PoolBehaviour behaviour;
  if (const auto spread = value.find("boot_spread")) {
    behaviour.boot_spread = spread->duration();
    if (behaviour.boot_spread > pool.boot) {
      spread->refuse(fmt::format("a boot of {} cannot be {} shorter", duration_text(pool.boot),
                                 duration_text(behaviour.boot_spread)),
                     "lower it, or raise \"boot\"");
    }
  }
  if (const auto wait = value.find("queue_wait")) {
    behaviour.queue_wait = wait->duration();
  }
  if (const auto after = value.find("reclaim_after")) {
    behaviour.reclaim_after = after->positive_duration();
  }
  if (const auto notice = value.find("reclaim_notice")) {
    behaviour.reclaim_notice = notice->duration();
    if (!behaviour.reclaim_after) {
      notice->refuse_key("no machine of this pool is ever reclaimed",
                         "add \"reclaim_after\", or remove this");
    }
  }
  if (const auto capacity = value.find("capacity")) {
    behaviour.capacity = capacity->count(0, limits::kWorkersInPool);
  }
  const auto types = value.find("types");
  for (const Value& type : types ? types->one_or_many() : std::vector<Value>()) {
    if (const auto capacity = type.find("capacity")) {
      behaviour.type_capacity[type.find("name")->text()] = capacity->count(0, limits::kWorkersInPool);
    }
  }
  if (const auto bandwidth = value.find("bandwidth")) {
    behaviour.bandwidth = read_bandwidth(*bandwidth);
  }
  return behaviour;
}

}  // namespace

const KeySet& pool_keys() {
  static const KeySet keys{
      .known = {"provider",    "cpus",          "memory",         "price",    "speed",        "types",
                "billed_from", "billing",       "min_billed",     "boot",     "walltime",     "min",
                "max",         "initial",       "launch_rate",    "lease",    "shared_files", "boot_spread",
                "queue_wait",  "reclaim_after", "reclaim_notice", "capacity", "bandwidth"},
      .unsupported = {"relay", "gpus"}};
  return keys;
}

Pool read_pool(const Value& value, Resources machine, SiteUse use) {
  Pool pool{.name = value.key()};
  const std::string owner = "pool " + in_quotes(pool.name);
  check_name(pool.name, "pool", value.key_place());
  if (pool.name == kManualPool) {
    value.refuse_key(owner + " is reserved for workers that are started by hand", "choose another name");
  }
  // The provider comes first, since it decides which keys there are.
  const auto provider = value.find("provider");
  if (provider) {
    pool.provider = read_provider(*provider, use);
  }
  for (const Value& member : value.members("provider: local")) {
    if (use == SiteUse::kRun || member.key() != "relay") {
      pool_keys().check(member, owner);
    }
  }
  if (!provider) {
    value.refuse_key(owner + " has no \"provider\"", "add one, like provider: local");
  }
  if (const auto shared = value.find("shared_files"); shared && !shared->boolean() && use == SiteUse::kRun) {
    shared->refuse("\"shared_files: false\" is not supported yet", "remove it");
  }
  pool.types = read_types(value, pool.provider == "local" ? machine : kRemoteWorker);
  pool.billing = read_billing(value, pool.provider);
  read_worker_counts(value, machine, pool);
  read_timing(value, pool);
  pool.behaviour = read_behaviour(value, pool);
  return pool;
}

}  // namespace limber::formats
