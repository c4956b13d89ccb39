# Deciding: no clock, thread, I/O or global.
limber_layer(model)
target_link_libraries(limber_model PUBLIC tl::expected)
target_compile_definitions(limber_model PUBLIC LIMBER_VERSION="${PROJECT_VERSION}")
limber_layer(estimate USES model)
limber_layer(scheduling USES model estimate LINKS fmt::fmt)
limber_layer(fleet USES model LINKS fmt::fmt)
limber_layer(policy USES model estimate scheduling LINKS fmt::fmt)
limber_layer(engine USES model scheduling fleet policy LINKS fmt::fmt)
limber_layer(pilot USES model)

# Acting.
limber_layer(sim USES engine pilot LINKS fmt::fmt)
limber_layer(formats USES model LINKS fmt::fmt yaml-cpp nlohmann_json::nlohmann_json ${CSV_LIBRARY})
limber_layer(store USES model LINKS fmt::fmt SQLite::SQLite3 ZLIB::ZLIB)
limber_layer(wire USES model LINKS limber_protocol OpenSSL::SSL Threads::Threads)
limber_layer(providers USES model LINKS fmt::fmt)
limber_layer(worker USES pilot wire LINKS CLI11::CLI11)
limber_layer(runtime USES engine formats store wire providers LINKS fmt::fmt Threads::Threads)
limber_layer(cli USES runtime sim LINKS fmt::fmt CLI11::CLI11)

add_library(limber_protocol STATIC wire/protocol.proto)
protobuf_generate(TARGET limber_protocol IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR}
                  PROTOC_OUT_DIR ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(limber_protocol SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(limber_protocol PUBLIC protobuf::libprotobuf-lite)

add_executable(limber-worker worker/main.cpp)
target_link_libraries(limber-worker PRIVATE limber_worker limber_warnings)
target_link_options(limber-worker PRIVATE -static -Wl,--gc-sections)

add_executable(limber cli/main.cpp)
target_link_libraries(limber PRIVATE limber_cli limber_warnings)
add_dependencies(limber limber-worker)

install(TARGETS limber limber-worker)
