# The tests of millrace Views, which are part of millrace-tests.
target_sources(millrace-tests PRIVATE interface_test.cpp other_code_test.cpp placement_test.cpp pointer_test.cpp
                                      fusion_property_test.cpp fusion_test.cpp model.cpp model_test.cpp view_threads_test.cpp)
target_sources(millrace-thread-tests PRIVATE model.cpp view_threads_test.cpp)
if(TARGET Kokkos::kokkoskernels)
  target_sources(millrace-tests PRIVATE kokkos_kernels_test.cpp)
endif()
if(Kokkos_ENABLE_CUDA AND TARGET CUDA::cublas)
  target_sources(millrace-tests PRIVATE cublas_test.cpp)
  target_link_libraries(millrace-tests PRIVATE CUDA::cublas)
endif()
