#pragma once

#include <map>
#include <vector>

#include "model/records.hpp"
#include "model/status.hpp"

namespace limber::fleet {

/// What each job's workers have cost.
class Ledger {
 public:
  /// Enters the records of earlier coordinators. Those that are not is_final() stay open.
  explicit Ledger(const std::vector<WorkerRecord>& earlier);

  /// Its launch was not refused.
  void on_confirmed(const WorkerRecord& worker);
  void on_ended(const WorkerRecord& worker);
  /// Undoes on_ended().
  void on_reopened(const WorkerRecord& worker);

  /// Without the time of workers that have not ended; add each with charge().
  Bill settled(JobId job) const;
  /// Beyond that: where billing begins at the start, a worker that never called may or may not have started.
  Money unproven(JobId job) const;
  static void charge(Bill& bill, const WorkerRecord& worker, Time until);
  /// The most that it costs if it ends at `until`, unproven time included.
  static Money most_cost(const WorkerRecord& worker, Time until);
  /// It has ended, and its machine could be told so or terminated.
  static bool is_final(const WorkerRecord& worker);
  /// How long a ready worker can stay for what it would cost if it ended at `when`.
  static Time paid_until(const WorkerRecord& worker, Time when);

 private:
  struct Account {
    Bill bill;
    Money unproven;
    int workers = 0;
  };

  std::map<JobId, Account> accounts_;
};

}  // namespace limber::fleet
