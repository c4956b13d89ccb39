#pragma once

#include "model/records.hpp"
#include "store/database.hpp"
#include "store/schema.hpp"

// A listing's items and serials as bytes, in the table of chunks.
namespace limber::store {

/// Stores `row` too, with the chunks that they got.
void store_listing(Database& database, const Listing& listing, ListingRow row);

/// Only its items and serials.
Listing load_listing(Database& database, const ListingRow& row);

}  // namespace limber::store
