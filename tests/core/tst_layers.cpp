#include "core/results/ranking.h"
#include "core/results/statistics.h"
#include "core/workflow/layers.h"
#include "core/workflow/programs.h"
#include "tests/support/support.h"

using namespace opscope;
using namespace opscope::test;

/// A model as a table, from ResNet-50's graphs and from a saved H100 run.
class LayersTest : public QObject {
    Q_OBJECT
    std::vector<Layer> m_resnet;
    std::vector<Run> m_runs = loadAll(orThrow(loadInput("resources/examples/h100.results")).runs);

private slots:
    void initTestCase()
    {
        for (const Problem& problem : orThrow(loadInput("tests/data/programs/resnet50.opscope")).problems()) {
            m_resnet.emplace_back(problem);
        }
    }

    void aForwardPassIsGroupedWithItsGradients()
    {
        const auto groups = groupLayers(m_resnet);
        QCOMPARE(groups.size(), 23U);
        QCOMPARE(str(groups[0].sum.shapes), "128x3x224x224 bf16 NCHW, filter 64x3x7x7, stride 2, pad 3");
        QCOMPARE(groups[0].members.size(), 2U); // The image needs no gradient.
        for (const LayerGroup& group : std::span(groups).subspan(1)) {
            QCOMPARE(group.members.size(), 3U);
            for (std::size_t pass = 0; pass < 3; ++pass) {
                QVERIFY(m_resnet[group.members[pass]].pass == static_cast<Pass>(pass));
            }
            QCOMPARE(group.sum.calls.value(), 3 * m_resnet[group.members[0]].calls.value());
        }
    }

    void rowsAreFilteredAndSorted()
    {
        const auto names = [&](const LayerView& view) {
            QStringList all;
            for (const LayerRow& row : arrangeLayers(m_resnet, view)) {
                all << str(row.group ? row.group->operation : m_resnet[row.place].name);
            }
            return all;
        };
        QCOMPARE(names({.words = " 3X7x7  stride"}), (QStringList{"conv_1", "conv_wgrad_68"}));
        QCOMPARE(names({.words = "3x7x7", .grouped = true}), (QStringList{"2 graphs", "conv_1", "conv_wgrad_68"}));
        m_resnet[0].verdict = Verdict::Supported;
        m_resnet[1].verdict = Verdict::Unsupported;
        QCOMPARE(names({.words = "supported"}), QStringList{"conv_1"});
        QCOMPARE(names({.words = "3x7x7 wgrad", .grouped = true}), QStringList{"conv_wgrad_68"});
        QCOMPARE(names({.sortedBy = LayerColumn::Name}).mid(8, 2), (QStringList{"conv_9", "conv_10"}));
        const auto byCalls = arrangeLayers(m_resnet, {.sortedBy = LayerColumn::Calls, .descending = true});
        QVERIFY(std::ranges::is_sorted(byCalls, std::greater(),
                                       [&](const LayerRow& row) { return m_resnet[row.place].calls; }));
    }

    void aFileKeepsAllThatTheTotalsNeed()
    {
        const Totals direct(m_runs);
        std::vector<Totals::Part> parts;
        double saved = 0;
        for (const StoredRun& run : orThrow(readInput(writeResults(m_runs), "saved")).runs) {
            parts.push_back({1, run.headline});
            Layer layer(run.problem);
            layer.setTimes(run.headline, 1);
            saved += layer.saving();
        }
        const Totals stored(parts);
        QCOMPARE(stored.asItRan, direct.asItRan);
        QCOMPARE(stored.withWinners, direct.withWinners);
        QCOMPARE(stored.converting.value(), direct.converting.value());
        QVERIFY(*stored.converting > 0 && *stored.converting < 1);
        QCOMPARE(stored.withChanges.value(), stored.asItRan - saved);
    }

    void aRankingHasEachTimedConfigOnceAndFoldsOnlyTheLike()
    {
        for (const Run& run : m_runs) {
            const auto folds = foldedRanking(run);
            QCOMPARE(&run.configs[folds[0][0]], run.defaultConfig());
            QCOMPARE(&run.configs[folds[run.fastest() == run.defaultConfig() ? 0 : 1][0]], run.fastest());
            std::multiset<std::size_t> seen;
            for (const ConfigFold& fold : folds) {
                const Config& first = run.configs[fold.front()];
                for (const std::size_t place : fold) {
                    const Config& config = run.configs[place];
                    seen.insert(place);
                    QCOMPARE(run.mayWin(config), run.mayWin(first));
                    QVERIFY(!isClearlySlower(config.median(), first.median()) || !config.kernels.empty());
                }
            }
            for (std::size_t place = 0; place < run.configs.size(); ++place) {
                QCOMPARE(seen.count(place), run.configs[place].samples.empty() ? 0U : 1U);
            }
        }
    }

    void aCopiedCommandKeepsItsMeaning()
    {
        QCOMPARE(str(commandWithWinners("python train.py --lr=0.1", "/data/m.results")),
                 "opscope run --use /data/m.results -- python train.py --lr=0.1");
        QCOMPARE(str(commandWithWinners("N=2 python a.py", "/my $(x).results")),
                 "opscope run --use '/my $(x).results' -- sh -c 'N=2 python a.py'");
        QCOMPARE(str(commandWithWinners("cd a && python b.py", "r")),
                 "opscope run --use r -- sh -c 'cd a && python b.py'");
    }
};

QTEST_GUILESS_MAIN(LayersTest)
#include "tst_layers.moc"
