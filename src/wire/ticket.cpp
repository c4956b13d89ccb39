#include "wire/ticket.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <span>
#include <string_view>
#include <system_error>

namespace limber::wire {
namespace {

constexpr std::string_view kFirstLine = "limber-ticket 1\n";
constexpr std::size_t kLongestTicket = std::size_t{64} * 1024;

std::string to_hex(std::span<const unsigned char> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) {
    text += kDigits[byte / 16];
    text += kDigits[byte % 16];
  }
  return text;
}

template <typename Number>
bool read_number(std::string_view text, Number& number, int base) {
  const auto read = std::from_chars(text.begin(), text.end(), number, base);
  return read.ec == std::errc{} && read.ptr == text.end();
}

std::optional<Secret> parse_secret(std::string_view text) {
  Secret secret{};
  if (text.size() != 2 * secret.size()) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < secret.size(); ++i) {
    if (!read_number(text.substr(2 * i, 2), secret[i], 16)) {
      return std::nullopt;
    }
  }
  return secret;
}

/// Takes the next line from `text` if it begins with `start`, and gives the rest of it.
std::optional<std::string_view> take_line(std::string_view& text, std::string_view start) {
  const std::size_t end = text.find('\n');
  if (!text.starts_with(start) || end == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view value = text.substr(start.size(), end - start.size());
  text.remove_prefix(end + 1);
  return value;
}

/// A problem never quotes the text, any part of which may be the secret.
Result<Ticket> parse_ticket(std::string_view text) {
  if (!text.starts_with(kFirstLine)) {
    return fail(text.starts_with("limber-ticket ") ? "it is from another version of Limber"
                                                   : "it does not begin with \"limber-ticket 1\"");
  }
  text.remove_prefix(kFirstLine.size());

  Ticket ticket;
  const auto host = take_line(text, "host ");
  if (!host) {
    return fail("it names no host");
  }
  ticket.coordinator_host = *host;
  while (const auto address = take_line(text, "address ")) {
    ticket.addresses.emplace_back(*address);
  }
  if (ticket.addresses.empty()) {
    return fail("it has no address");
  }
  if (!read_number(take_line(text, "port ").value_or(""), ticket.port, 10) || ticket.port == 0) {
    return fail("its port is missing or damaged");
  }
  const auto secret = parse_secret(take_line(text, "secret ").value_or(""));
  if (!secret) {
    return fail("its secret is missing or damaged");
  }
  ticket.secret = *secret;
  return ticket;
}

std::string to_text(const Ticket& ticket) {
  std::string text = std::string(kFirstLine) + "host " + ticket.coordinator_host + "\n";
  for (const std::string& address : ticket.addresses) {
    text += "address " + address + "\n";
  }
  return text + "port " + std::to_string(ticket.port) + "\nsecret " + to_hex(ticket.secret) + "\n";
}

/// Closes the descriptor. Sets errno if it fails.
bool write_and_close(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0) {
      break;
    }
    text.remove_prefix(written);
  }
  return close(descriptor) == 0 && text.empty();
}

Result<std::string> read_start(const std::filesystem::path& file) {
  std::FILE* stream = std::fopen(file.c_str(), "re");
  if (stream == nullptr) {
    return fail(std::generic_category().message(errno));
  }
  std::string text(kLongestTicket, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), stream));
  const int error = std::ferror(stream) != 0 ? errno : 0;
  std::fclose(stream);
  if (error != 0) {
    return fail(std::generic_category().message(error));
  }
  return text;
}

}  // namespace

Secret random_secret() {
  Secret secret;
  if (getentropy(secret.data(), secret.size()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot get random bytes");
  }
  return secret;
}

std::string random_token() {
  return to_hex(random_secret()).substr(0, 32);
}

Result<> write_ticket(const std::filesystem::path& file, const Ticket& ticket) {
  const auto cannot = [&file](const std::string& why) {
    return fail("cannot write the ticket " + file.string() + ": " + why);
  };
  const auto has_line_end = [](const std::string& name) { return name.find('\n') != std::string::npos; };
  if (has_line_end(ticket.coordinator_host) ||
      std::any_of(ticket.addresses.begin(), ticket.addresses.end(), has_line_end)) {
    return cannot("a host name holds a line end");
  }

  std::string draft = file.string() + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) {
    return cannot(std::generic_category().message(errno));
  }
  if (!write_and_close(descriptor, to_text(ticket)) || std::rename(draft.c_str(), file.c_str()) != 0) {
    const int error = errno;
    unlink(draft.c_str());
    return cannot(std::generic_category().message(error));
  }
  return {};
}

Result<Ticket> read_ticket(const std::filesystem::path& file) {
  auto ticket = read_start(file).and_then(parse_ticket);
  if (!ticket) {
    return fail("cannot use the ticket " + file.string() + ": " + ticket.error().cause,
                "use the one that the running coordinator wrote in its state folder");
  }
  return ticket;
}

}  // namespace limber::wire
