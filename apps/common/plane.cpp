#include "common/plane.hpp"

namespace millrace::apps {

Plane::Plane(const Part& part)
    : part_(part),
      memory_(Mapping::anonymous(part.offset_of(part.held().count()))),
      data_(reinterpret_cast<double*>(memory_.bytes().data())) {}

Plane::Plane(const Part& part, Mapping file)
    : part_(part),
      memory_(std::move(file)),
      data_(reinterpret_cast<double*>(memory_.bytes().last(part.offset_of(part.nx + 2)).data() +
                                      part.offset_of(part.held().begin))) {}

}  // namespace millrace::apps
