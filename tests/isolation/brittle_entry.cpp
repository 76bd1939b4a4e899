#include "brittle.hpp"

const tenon_plugin* tenon_plugin_entry() {
  static const tenon_plugin kTable = brittle::make_table(PLUGIN_NAME);
  return &kTable;
}
