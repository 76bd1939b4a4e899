target_sources(tenon_core PRIVATE
  callbacks.cpp
  channel.cpp
  control_socket.cpp
  graph_transfer.cpp
  helper.cpp
  helper_process.cpp
  isolated_backend.cpp
  isolated_plugin.cpp
  mailbox.cpp)
