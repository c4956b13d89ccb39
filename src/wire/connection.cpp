#include "wire/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

#include "model/limits.hpp"

namespace limber::wire {
namespace {

constexpr std::string_view kGreeting = "limber";
constexpr std::size_t kVersion = 1;
constexpr std::size_t kVersionSize = 2;
constexpr std::size_t kLengthSize = 4;
constexpr std::size_t kLongestFrame = limits::kMessage;

constexpr std::size_t kReadSize = 64 * kKiB;
/// An empty buffer keeps no more than this.
constexpr std::size_t kIdleCapacity = 16 * kKiB;

void append_number(std::string& bytes, std::size_t number, std::size_t size) {
  while (size-- > 0) {
    bytes += static_cast<char>(number >> (8 * size));
  }
}

std::size_t to_number(std::string_view bytes) {
  std::size_t number = 0;
  for (const char byte : bytes) {
    number = number << 8 | static_cast<unsigned char>(byte);
  }
  return number;
}

void drop_front(std::string& buffer, std::size_t size) {
  buffer.erase(0, size);
  if (size > 0 && buffer.capacity() > kIdleCapacity) {
    buffer.shrink_to_fit();
  }
}

Result<> check_greeting(std::string_view greeting) {
  if (!greeting.starts_with(kGreeting)) {
    return fail("the other end does not speak Limber's protocol");
  }
  const std::size_t version = to_number(greeting.substr(kGreeting.size(), kVersionSize));
  if (version != kVersion) {
    return fail("the other end speaks protocol version " + std::to_string(version) +
                    ", and this program version " + std::to_string(kVersion),
                "use the same release of Limber at both ends");
  }
  return {};
}

std::string too_long(std::size_t size) {
  return "a message of " + std::to_string(size) + " bytes is above the limit of " +
         std::to_string(kLongestFrame);
}

}  // namespace

/// Outlives its Connection until the callback in progress returns.
class Connection::State : public std::enable_shared_from_this<State> {
 public:
  State(EventLoop& loop, int socket, std::unique_ptr<Tls> tls, OnOpen on_open)
      : loop_(loop), tls_(std::move(tls)), on_open_(std::move(on_open)) {
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    watch_.emplace(loop, socket, [this] { shared_from_this()->on_readable(); });
  }

  void begin() {
    tls_->receive({}, received_, sealed_);
    write();
  }

  void start(Handlers handlers) {
    if (phase_ != Phase::kOpen) {
      return;
    }
    handlers_ = std::move(handlers);
    phase_ = Phase::kStarted;
    watch_->resume();
    loop_.post(while_alive(&State::deliver));
  }

  void send(std::string_view frame) {
    if (phase_ == Phase::kClosed) {
      return;
    }
    if (frame.size() > kLongestFrame) {
      end(too_long(frame.size()));
      loop_.post(while_alive(&State::deliver));
    }
    if (ending_ || write_error_ != 0) {
      return;
    }
    append_number(queued_, frame.size(), kLengthSize);
    queued_ += frame;
    if (!std::exchange(flush_due_, true)) {
      loop_.post(while_alive(&State::flush));
    }
  }

  void close() {
    if (std::exchange(phase_, Phase::kClosed) == Phase::kClosed) {
      return;
    }
    write();
    // Closing with unread bytes resets the connection, which drops what the kernel has yet to send.
    std::array<char, kReadSize> unread;
    recv(watch_->descriptor(), unread.data(), unread.size(), 0);
    watch_.reset();
  }

  std::size_t unsent_bytes() const { return queued_.size() + sealed_.size() - written_; }
  const Tls& tls() const { return *tls_; }

 private:
  enum class Phase { kHandshake, kGreeting, kOpen, kStarted, kClosed };

  std::function<void()> while_alive(void (State::*step)()) {
    return [weak = weak_from_this(), step] {
      if (const auto self = weak.lock()) {
        (*self.*step)();
      }
    };
  }

  /// The link closes once all that was received has been delivered.
  void end(std::string why) {
    if (!ending_) {
      ending_ = std::move(why);
    }
  }

  void on_readable() {
    read();
    if (phase_ == Phase::kStarted) {
      deliver();
    } else {
      open();
    }
  }

  void read() {
    std::array<char, kReadSize> bytes;
    const ssize_t size = recv(watch_->descriptor(), bytes.data(), bytes.size(), 0);
    if (size > 0) {
      if (!tls_->receive({bytes.data(), static_cast<std::size_t>(size)}, received_, sealed_)) {
        end(tls_->established() ? "the encrypted stream broke off"
                                : "the other end does not hold this ticket's secret");
      }
    } else if (size == 0 && write_error_ == 0) {
      end("the other end closed the connection");
    } else if (size == 0 || errno != EAGAIN) {
      end(std::generic_category().message(size == 0 ? write_error_ : errno));
    }
  }

  void open() {
    if (phase_ == Phase::kHandshake && tls_->established()) {
      phase_ = Phase::kGreeting;
      queued_ = kGreeting;
      append_number(queued_, kVersion, kVersionSize);
    }
    write();
    if (received_.size() >= kGreeting.size() + kVersionSize) {
      const Result<> greeted = check_greeting(received_);
      drop_front(received_, kGreeting.size() + kVersionSize);
      finish_opening(greeted);
    } else if (ending_) {
      finish_opening(fail(*ending_));
    }
  }

  void finish_opening(const Result<>& opened) {
    if (opened) {
      phase_ = Phase::kOpen;
      watch_->pause();
    } else {
      close();
    }
    std::exchange(on_open_, nullptr)(opened);
  }

  void deliver() {
    std::string_view rest = received_;
    while (phase_ == Phase::kStarted && rest.size() >= kLengthSize) {
      const std::size_t size = to_number(rest.substr(0, kLengthSize));
      if (size > kLongestFrame) {
        ending_ = too_long(size);
        break;
      }
      if (rest.size() < kLengthSize + size) {
        break;
      }
      handlers_.on_frame(rest.substr(kLengthSize, size));
      rest.remove_prefix(kLengthSize + size);
    }
    drop_front(received_, received_.size() - rest.size());
    if (phase_ == Phase::kStarted && ending_) {
      close();
      handlers_.on_closed(*ending_);
    }
  }

  void flush() {
    flush_due_ = false;
    if (phase_ != Phase::kClosed && write() && phase_ == Phase::kStarted && handlers_.on_sent) {
      handlers_.on_sent();
    }
  }

  /// True once nothing is left. An error waits for the reading side, since last frames may come before it.
  bool write() {
    while (write_error_ == 0 && unsent_bytes() > 0) {
      if (sealed_.empty()) {
        seal_queued();
      } else if (!write_sealed()) {
        return false;
      }
    }
    return write_error_ == 0;
  }

  void seal_queued() {
    if (!tls_->seal(queued_, sealed_)) {
      write_error_ = EPROTO;
      shutdown(watch_->descriptor(), SHUT_RDWR);
    }
    drop_front(queued_, queued_.size());
  }

  /// False if it must wait.
  bool write_sealed() {
    const std::string_view rest = std::string_view(sealed_).substr(written_);
    const ssize_t size = ::send(watch_->descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (size >= 0) {
      written_ += size;
      if (written_ == sealed_.size()) {
        drop_front(sealed_, std::exchange(written_, 0));
      }
    } else if (errno == EAGAIN) {
      flush_due_ = true;
      watch_->when_writable(while_alive(&State::flush));
      return false;
    } else {
      write_error_ = errno;
      shutdown(watch_->descriptor(), SHUT_RDWR);
    }
    return true;
  }

  EventLoop& loop_;
  std::unique_ptr<Tls> tls_;
  std::optional<ReadWatch> watch_;
  OnOpen on_open_;
  Handlers handlers_;
  Phase phase_ = Phase::kHandshake;
  std::optional<std::string> ending_;

  /// Decrypted, and not yet delivered.
  std::string received_;
  /// Waits to be encrypted until all of `sealed_` is written.
  std::string queued_;
  std::string sealed_;
  /// How much of `sealed_`.
  std::size_t written_ = 0;
  bool flush_due_ = false;
  int write_error_ = 0;
};

Connection::Connection(EventLoop& loop, int socket, std::unique_ptr<Tls> tls, OnOpen on_open)
    : state_(std::make_shared<State>(loop, socket, std::move(tls), std::move(on_open))) {
  state_->begin();
}

Connection::~Connection() {
  state_->close();
}

const Tls& Connection::tls() const {
  return state_->tls();
}

void Connection::start(Handlers handlers) {
  state_->start(std::move(handlers));
}

void Connection::send(std::string_view frame) {
  state_->send(frame);
}

std::size_t Connection::unsent_bytes() const {
  return state_->unsent_bytes();
}

}  // namespace limber::wire
