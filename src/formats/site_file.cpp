#include "formats/site_file.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "formats/input.hpp"
#include "formats/pool_reader.hpp"
#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

constexpr std::string_view kSiteExample = "pools: {here: {provider: local}}";

void check_site_keys(const Value& root) {
  if (const auto steps = root.find("steps")) {
    steps->refuse_key("this is a job file, not a site file",
                      "a site file has \"pools\"; give the job file without --site");
  }
  check_version(root);
  const KeySet keys{.known = {"version", "pools", "coordinator"}};
  for (const Value& member : root.members(kSiteExample)) {
    if (pool_keys().has(member.key())) {
      member.refuse_key(in_quotes(member.key()) + " belongs in a pool",
                        "move it under a pool's name in \"pools\"");
    }
    if (!keys.has(member.key()) && member.find("provider")) {
      member.refuse_key(fmt::format("pool {} stands outside \"pools\"", in_quotes(member.key())),
                        "indent it under \"pools:\"");
    }
    keys.check(member, "a site file");
  }
}

std::vector<Pool> read_pools(const Value& root, Resources machine, SiteUse use) {
  const auto all = root.find("pools");
  const std::vector<Value> values = all ? all->members("here: {provider: local}") : std::vector<Value>();
  if (values.empty()) {
    all.value_or(root).refuse("the site has no pools", fmt::format("add one, like {}", kSiteExample));
  }
  if (values.size() > limits::kPools) {
    values[limits::kPools].refuse_key("the site has more than " + count_text(limits::kPools, "pool"));
  }
  std::vector<Pool> pools;
  for (const Value& value : values) {
    if (value.kind() == YamlNode::Kind::kText && pool_keys().has(value.key())) {
      value.refuse_key(in_quotes(value.key()) + " stands where a pool's name should",
                       "indent it under a pool's name");
    }
    pools.push_back(read_pool(value, machine, use));
  }
  return pools;
}

bool is_ip_address(const std::string& text) {
  in6_addr address{};
  return ::inet_pton(AF_INET, text.c_str(), &address) == 1 ||
         ::inet_pton(AF_INET6, text.c_str(), &address) == 1;
}

std::string read_listen(const Value& listen) {
  if (lower_case(listen.text()) == "localhost") {
    return "127.0.0.1";
  }
  if (!is_ip_address(listen.text())) {
    listen.refuse(
        in_quotes(listen.text()) + " is not an IP address",
        "write 0.0.0.0 for every interface; host names go in \"advertise\", and ports in \"ports\"");
  }
  return listen.text();
}

void read_ports(const Value& ports, Reach& reach) {
  const std::string_view text = ports.kind() == YamlNode::Kind::kList ? std::string_view() : ports.text();
  const std::size_t dash = text.find('-');
  const auto first = parse_count(text.substr(0, dash), 1, 65'535);
  const auto last = dash == std::string_view::npos ? first : parse_count(text.substr(dash + 1), 1, 65'535);
  if (!first || !last || *last < *first) {
    ports.refuse("\"ports\" takes a port from 1 to 65535, or a range of them",
                 "write it like 9400 or 9400-9499");
  }
  reach.first_port = static_cast<std::uint16_t>(*first);
  reach.last_port = static_cast<std::uint16_t>(*last);
}

std::string read_host(const Value& host) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789_-.";
  if (lower_case(host.text()).find_first_not_of(kAllowed) != std::string::npos &&
      !is_ip_address(host.text())) {
    host.refuse(in_quotes(host.text()) + " is not a host name or an IP address",
                "give no port, and several hosts as a list");
  }
  return host.text();
}

Reach read_reach(const Value& coordinator) {
  const KeySet keys{.known = {"listen", "ports", "advertise"}};
  Reach reach;
  for (const Value& member : coordinator.members("listen: 0.0.0.0")) {
    keys.check(member, "\"coordinator\"");
    if (member.key() == "listen") {
      reach.listen = read_listen(member);
    } else if (member.key() == "ports") {
      read_ports(member, reach);
    } else {
      for (const Value& host : member.one_or_many()) {
        reach.advertise.push_back(read_host(host));
      }
    }
  }
  return reach;
}

Site site_from(std::string text, const std::filesystem::path& file, Resources machine, SiteUse use) {
  const Source source(file.string(), std::move(text));
  const YamlNodes nodes = parse_yaml(source);
  const Value root = Value::root(source, nodes, kSiteExample);
  check_site_keys(root);
  Site site{.pools = read_pools(root, machine, use)};
  if (const auto coordinator = root.find("coordinator")) {
    site.reach = read_reach(*coordinator);
  }
  return site;
}

}  // namespace

Result<Site> read_site_file(const std::filesystem::path& file, Resources machine, SiteUse use) {
  return attempt([&] {
    return site_from(Input(file, file.string(), limits::kYamlFile).read_all(), file, machine, use);
  });
}

Result<Site> parse_site(std::string_view text, const std::filesystem::path& file, Resources machine,
                        SiteUse use) {
  return attempt([&] { return site_from(std::string(text), file, machine, use); });
}

}  // namespace limber::formats
