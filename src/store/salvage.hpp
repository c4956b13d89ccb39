#pragma once

#include "store/journal.hpp"
#include "store/journal_file.hpp"

namespace limber::store {

/// Replaces a journal that has `damage` with one that holds all that can be read and trusted. Throws Failure,
/// with the files as they were, if no job can be saved.
Loss salvage(JournalFile& file, const Damage& damage);

}  // namespace limber::store
