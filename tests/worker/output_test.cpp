#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "support/scratch.hpp"
#include "wire/codec.hpp"
#include "worker/capture.hpp"
#include "worker/outbox.hpp"

namespace limber::worker {
namespace {

namespace fs = std::filesystem;

class Outputs : public ::testing::Test {
 protected:
  std::string random_text(Bytes size) {
    std::string text(size, ' ');
    std::ranges::generate(text, [this] { return static_cast<char>('a' + random_() % 26); });
    return text;
  }

  /// Both streams arrive side by side, in pieces of any size.
  std::shared_ptr<TaskOutput> captured(std::string_view out, std::string_view err, Bytes cap = kGiB) {
    auto output = std::make_shared<TaskOutput>(spill_, cap);
    while (!out.empty() || !err.empty()) {
      const bool is_out = random_() % 2 == 0;
      std::string_view& rest = is_out ? out : err;
      const std::string_view piece = rest.substr(0, random_() % Spill::kBlock);
      (is_out ? output->out : output->err).append(piece);
      rest.remove_prefix(piece.size());
    }
    output->out.finish();
    output->err.finish();
    return output;
  }

  testing::Scratch scratch_;
  std::shared_ptr<Spill> spill_ = std::make_shared<Spill>(scratch_.path());
  std::mt19937 random_{1};
};

std::string whole(const TaskOutput& output) {
  return output.read(0, output.sizes().size());
}

TEST_F(Outputs, AreWholeUpToTheCap) {
  for (const Bytes size : {Bytes{0}, Bytes{1}, Spill::kBlock, 3 * Spill::kBlock + 1, kMiB}) {
    const std::string out = random_text(size);
    const std::string err = random_text(size / 2);
    const auto output = captured(out, err, size);
    EXPECT_EQ(output->sizes(), (Output{.stdout_size = size, .stderr_size = size / 2}));
    EXPECT_TRUE(whole(*output) == out + err) << size;
    EXPECT_TRUE(output->read(size / 3, size) == (out + err).substr(size / 3, size)) << size;
  }
}

TEST_F(Outputs, KeepTheHeadAndTheTailPastTheCap) {
  EXPECT_EQ(whole(*captured("1\n2\n3\n4\n5\n", "", 8)),
            "1\n2\n[limber: 2 bytes of output cut here; max_output is 8 bytes]\n4\n5\n");
  const std::string text = random_text(3 * kMiB);
  const auto output = captured("", text, kMiB);
  EXPECT_TRUE(output->sizes().cut);
  EXPECT_TRUE(whole(*output) == text.substr(0, kMiB - 64 * kKiB) +
                                    "\n[limber: 2M of output cut here; max_output is 1M]\n" +
                                    text.substr(text.size() - 64 * kKiB));
}

TEST_F(Outputs, ShareOneHiddenFileThatGoesWithTheLastOfThem) {
  const auto descriptors = [] { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); };
  const auto before = descriptors();
  std::map<std::string, std::shared_ptr<TaskOutput>> kept;
  for (int count = 1; count <= 20; ++count) {
    const std::string text = random_text(200 * kKiB);
    kept[text] = captured(text, "");
    if (count % 3 == 0) {
      kept.erase(kept.begin());
    }
  }
  EXPECT_EQ(descriptors(), before + 1);
  EXPECT_TRUE(fs::is_empty(scratch_.path()));
  EXPECT_TRUE(
      std::ranges::all_of(kept, [](const auto& entry) { return whole(*entry.second) == entry.first; }));
  kept.clear();
  EXPECT_EQ(descriptors(), before);
}

/// Writes only when the test says so.
struct SlowLink : wire::Link {
  void start(Handlers /*handlers*/) override {}
  void send(std::string_view frame) override {
    unsent += frame.size();
    sent.push_back(wire::decode_from_worker(frame).value());
  }
  std::size_t unsent_bytes() const override { return unsent; }

  std::size_t unsent = 0;
  std::vector<wire::FromWorker> sent;
};

TEST_F(Outputs, GoBeforeTheirReportAtThePaceOfTheLink) {
  const std::string text = random_text(600 * kKiB);
  const auto output = captured(text.substr(0, 300 * kKiB), text.substr(300 * kKiB));
  const report::Finished finished{.attempt = {.reserved = {.cpus = 1}},
                                  .outcome = {.output = output->sizes()}};
  const auto piece = [&](Bytes offset) {
    return wire::OutputPiece{600 * kKiB, text.substr(offset, 256 * kKiB)};
  };

  SlowLink link;
  Outbox outbox(link);
  outbox.send(finished, output);
  outbox.send(report::Drained{}, nullptr);
  outbox.send(report::Heartbeat{}, nullptr);
  while (link.unsent > 0) {
    EXPECT_LT(std::exchange(link.unsent, 0), 513 * kKiB);
    outbox.resume();
  }
  const std::vector<wire::FromWorker> expected{
      piece(0), report::Heartbeat{}, piece(256 * kKiB), piece(512 * kKiB), finished, report::Drained{}};
  EXPECT_TRUE(link.sent == expected);
}

}  // namespace
}  // namespace limber::worker
