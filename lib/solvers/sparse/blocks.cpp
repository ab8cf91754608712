#include "solvers/sparse/blocks.hpp"

namespace millrace::sparse::detail {

template <class T>
void BlockSweeps<T>::launch(const Site& site) const {
  over_teams(site, "millrace::sweep_blocks", blocks, *this);
}

template void BlockSweeps<float>::launch(const Site&) const;
template void BlockSweeps<double>::launch(const Site&) const;

}  // namespace millrace::sparse::detail
