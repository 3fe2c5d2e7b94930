#pragma once

#include "core/client/worker.h"

class QWidget;

namespace opscope::ui {

/// Opens a dialog that fills with what `opscope doctor` would say.
void showCheckup(QWidget* parent, const WorkerSettings& settings);

} // namespace opscope::ui
