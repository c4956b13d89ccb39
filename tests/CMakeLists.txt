find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

limber_layer(support USES model LINKS GTest::gtest)

# limber_tests(NAME library...) builds the folder NAME as one test program.
function(limber_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # Optimising test bodies takes far longer than running them.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${ARGN} limber_support limber_warnings GTest::gmock_main)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 180 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

limber_tests(model limber_model rapidcheck)
limber_tests(estimate limber_estimate)
limber_tests(pilot limber_pilot)
limber_tests(formats limber_formats)
limber_tests(store limber_store SQLite::SQLite3)
limber_tests(wire limber_wire OpenSSL::SSL)
limber_tests(worker limber_worker)
limber_tests(engine limber_sim limber_formats)
limber_tests(sim limber_sim)
limber_tests(faults limber_sim fmt::fmt)

# These run the built programs as a user would.
limber_tests(live nlohmann_json::nlohmann_json SQLite::SQLite3)
add_dependencies(live_test limber)
target_compile_definitions(live_test PRIVATE LIMBER_PROGRAM="$<TARGET_FILE:limber>"
                           LIMBER_BUILD_DIR="${PROJECT_BINARY_DIR}" LIMBER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_test(NAME demo COMMAND ${PROJECT_SOURCE_DIR}/scripts/demo)
set_tests_properties(demo PROPERTIES ENVIRONMENT LIMBER=$<TARGET_FILE:limber> RUN_SERIAL ON TIMEOUT 600)
