#include "runtime/item_lister.hpp"

#include "formats/item_files.hpp"
#include "runtime/input_sizes.hpp"

namespace limber::runtime {
namespace {

Result<StepItems> checked(const Step& step, const StepItems& known) {
  LIMBER_TRY(formats::check_items(step, *known.items));
  return known;
}

}  // namespace

void ItemLister::list(const effect::ListItems& wanted) {
  queue_.push_back(wanted);
  if (queue_.size() == 1) {
    list_first();
  }
}

void ItemLister::list_first() {
  const effect::ListItems& wanted = queue_.front();
  const auto read = already_read_.extract(wanted.step);
  const StepItems known = read ? read.mapped() : StepItems{.items = wanted.items};

  const auto work = [wanted, known, job = job_.job, key = job_.keys[wanted.step]](store::Journal& journal) {
    const Step& step = job->steps[wanted.step];
    const Result<StepItems> loaded =
        known.items ? checked(step, known) : load_items(wanted.job, *job, wanted.step, &journal);
    if (!loaded) {
      return Listed{.event = {wanted.job, wanted.step, fail(loaded.error())}};
    }
    auto listing = journal.list_items(key, loaded->items, source_of(step));
    const bool is_unrecorded = !listing;
    if (listing) {
      listing->input_sizes = measure_inputs(*job, wanted.step, *listing);
    }
    return Listed{{wanted.job, wanted.step, std::move(listing)}, loaded->note, is_unrecorded};
  };
  journal_.run(work, [this](Listed listed) {
    queue_.pop_front();
    if (!queue_.empty()) {
      list_first();
    }
    on_listed_(std::move(listed));
  });
}

}  // namespace limber::runtime
