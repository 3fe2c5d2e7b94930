#include "ui/panels/run_models.h"

#include "core/base/text.h"
#include "core/explain/reasons.h"
#include "core/measure/statistics.h"
#include "ui/strings.h"
#include "ui/theme.h"

#include <algorithm>
#include <limits>

namespace opscope::ui {
namespace {

/// Leaves out a section that has no lines.
QString section(const QString& title, const std::vector<std::string>& lines)
{
    return lines.empty() || lines.front().empty() ? QString() : "\n" + title + "\n  " + qs(join(lines, "\n  ")) + "\n";
}

QString commonDetails(Status status, const std::vector<std::string>& reasons, const std::string& knobs,
                      const Notes& notes)
{
    const auto missing = status == Status::Unavailable ? whyUnavailable(reasons) : std::nullopt;
    return (missing ? qs(*missing) + ".\n" : QString()) +
           section(QObject::tr("cuDNN's reasons, innermost first"), reasons) +
           section(QObject::tr("Knobs"), split(knobs, ' ')) + section(QObject::tr("Numerical notes"), notes.numerical) +
           section(QObject::tr("Behaviour notes"), notes.behaviour);
}

} // namespace

void RunModel::setRun(const Run& run)
{
    auto rows = rowsOf(run);
    if (!std::ranges::equal(rows, m_rows, {}, &Row::key, &Row::key)) {
        beginResetModel();
        m_rows = std::move(rows);
        endResetModel();
    } else if (!rows.empty()) {
        m_rows = std::move(rows);
        emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
    }
}

int RunModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int RunModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_columns.size());
}

QVariant RunModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) {
        return {};
    }
    const Column& column = m_columns[section];
    switch (role) {
    case Qt::DisplayRole:
        return " " + column.title + "  "; // As the cells are padded.
    case Qt::ToolTipRole:
        return plainTip(column.help);
    case Qt::TextAlignmentRole:
        return static_cast<int>(Qt::AlignVCenter | (column.numeric ? Qt::AlignRight : Qt::AlignLeft));
    default:
        return {};
    }
}

QVariant RunModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid()) {
        return {};
    }
    const Row& row = m_rows[index.row()];
    const Cell& cell = row.cells[index.column()];
    const bool numeric = m_columns[index.column()].numeric;
    QFont bold;
    bold.setBold(true);
    switch (role) {
    case Qt::DisplayRole:
        return cell.text.left(300);
    case Qt::ToolTipRole:
        return plainTip(cell.text);
    case sortRole:
        return numeric || cell.number ? QVariant(cell.number.value_or(std::numeric_limits<double>::max()))
                                      : QVariant(cell.text);
    case Qt::TextAlignmentRole:
        return static_cast<int>(Qt::AlignVCenter | (numeric ? Qt::AlignRight : Qt::AlignLeft));
    case Qt::ForegroundRole:
        return cell.status ? QVariant(Theme::current().of(*cell.status)) : QVariant();
    case Qt::FontRole:
        return row.bold ? QVariant(bold) : QVariant();
    default:
        return {};
    }
}

ConfigModel::ConfigModel()
    : RunModel({{tr("Heuristics"), tr("Its place in the lists of modes A, B and FALLBACK.")},
                {tr("Config"), tr("The engine and its raw knob values.")},
                {tr("Status"), tr("The default is the first config that builds: what a framework runs.")},
                {tr("Median µs"), tr("On the GPU, with a cold L2 cache and no launch latency."), true},
                {tr("Spread"), tr("The interquartile range, in µs."), true},
                {tr("Workspace"), {}, true},
                {tr("Reason or notes")},
                {tr("Knobs")}})
{
}

std::vector<RunModel::Row> ConfigModel::rowsOf(const Run& run) const
{
    const Config* fastest = run.fastest();
    std::vector<Row> rows;
    for (const auto& config : run.configs) {
        const QString tag = qs(config.key.tag());
        const QString state = qs(run.describeStatus(config));
        const std::string failure = describeFailure(config.status, config.reasons);
        Row row{.key = tag,
                .cells = std::vector<Cell>(Knobs + 1),
                .details = tag + ": " + state + "\n",
                .bold = &config == fastest};
        row.cells[Tag] = {tag};
        row.cells[State] = {.text = state, .status = config.status};
        row.cells[Heuristics] = {qs(config.describeRanks()), rows.size()};
        row.cells[Remark] = {qs(failure.empty() ? config.notes.describe() : failure)};
        row.cells[Knobs] = {qs(config.key.describeKnobs())};
        if (!config.samples.empty()) {
            const Statistics times = summarise(config.samples);
            row.cells[Median] = {qs(formatMicroseconds(times.median)), times.median};
            row.cells[Spread] = {qs(formatMicroseconds(times.spread())), times.spread()};
            row.details += tr("Median %1 µs, of %2 samples from %3 to %4\n")
                               .arg(row.cells[Median].text, QString::number(config.samples.size()),
                                    qs(formatMicroseconds(times.min)), qs(formatMicroseconds(times.max)));
        }
        if (config.workspace) {
            row.cells[Workspace] = {qs(formatBytes(*config.workspace)), *config.workspace};
        }
        if (config.buildSeconds) {
            row.details += tr("Built in %1 s\n").arg(*config.buildSeconds, 0, 'f', 2);
        }
        row.details += commonDetails(config.status, config.reasons, config.key.describeKnobs(), config.notes);
        rows.push_back(std::move(row));
    }
    return rows;
}

EngineModel::EngineModel()
    : RunModel({{tr("Engine"), {}, true},
                {tr("Status"), tr("An engine that is listed takes the graph, but may still refuse every config.")},
                {tr("Knob ranges or reason")}})
{
}

std::vector<RunModel::Row> EngineModel::rowsOf(const Run& run) const
{
    std::vector<Row> rows;
    for (const auto& engine : run.engines) {
        const QString number = QString::number(engine.number);
        const QString state = qs(statuses.name(engine.status));
        const bool listed = engine.status == Status::Listed;
        rows.push_back(
            {.key = number,
             .cells = {{number, engine.number},
                       {.text = state, .status = listed ? Status::Built : engine.status},
                       {qs(listed ? engine.describeKnobs() : describeFailure(engine.status, engine.reasons))}},
             .details = tr("Engine %1: %2\n").arg(number, state) +
                        commonDetails(engine.status, engine.reasons, engine.describeKnobs(), engine.notes)});
    }
    return rows;
}

} // namespace opscope::ui
