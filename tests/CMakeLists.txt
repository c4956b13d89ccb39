find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

limber_layer(support USES model LINKS GTest::gtest)

# limber_tests(NAME library...) builds the folder NAME as one test program.
function(limber_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # Optimising test bodies takes far longer than running them.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${ARGN} limber_support limber_warnings GTest::gmock_main)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 180 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

limber_tests(model limber_model rapidcheck)
limber_tests(pilot limber_pilot)
limber_tests(formats limber_formats)
limber_tests(store limber_store SQLite::SQLite3)
limber_tests(wire limber_wire OpenSSL::SSL)
limber_tests(worker limber_worker)
