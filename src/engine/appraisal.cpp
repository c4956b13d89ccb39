#include "engine/appraisal.hpp"

namespace limber::engine {
Appraisal appraise(const Site&, const event::JobSubmitted&, Time) { return {}; }
Appraisal appraise_rest(const Site&, const scheduling::Scheduler&, const fleet::Fleet&, JobId, Time) { return {}; }
}
