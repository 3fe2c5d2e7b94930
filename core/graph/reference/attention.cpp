#include "core/graph/reference/step.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace opscope::reference {
namespace {

/// A geometric series over the largest power of two of heads, and then the steps that lie between its members.
double alibiSlope(std::int64_t head, std::int64_t heads)
{
    const auto whole = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(heads)));
    const double place = head < whole ? static_cast<double>(head + 1) : static_cast<double>(head - whole) + 0.5;
    return std::exp2(-8 * place / static_cast<double>(whole));
}

class Attention {
public:
    explicit Attention(const Step& step)
        : m_step(step),
          m_q(step.in("Q")),
          m_k(step.in("K")),
          m_v(step.in("V")),
          m_scale(step.has("Attn_scale") ? step.scalar("Attn_scale") : step.number("attn_scale_value", 1))
    {
    }

    void forward() const
    {
        Array o(m_step.facts("O").dims);
        Array stats({m_q.dims[0], m_q.dims[1], m_q.dims[2], 1});
        forEachIndex(stats.dims, [&](const Shape& query) {
            const auto row = scores(query);
            const double largest = std::ranges::max(row);
            double sum = 0;
            for (const double score : row) {
                sum += std::exp(score - largest);
            }
            stats[query] = std::isinf(largest) ? largest : largest + std::log(sum);
            for (std::int64_t key = 0; key < std::ssize(row) && !std::isinf(largest); ++key) {
                addScaled(o, query, m_v, rowOf(m_v, query, key), std::exp(row[key] - stats[query]));
            }
        });
        m_step.out("O", o);
        m_step.out("Stats", stats);
    }

    void backward() const
    {
        const Array& dO = m_step.in("dO");
        Array dQ(m_q.dims);
        Array dK(m_k.dims);
        Array dV(m_v.dims);
        forEachIndex(m_step.in("Stats").dims, [&](const Shape& query) {
            const auto row = scores(query);
            const double expected = dot(dO, query, m_step.in("O"), query);
            for (std::int64_t key = 0; key < std::ssize(row); ++key) {
                const double weight = std::isinf(row[key]) ? 0 : std::exp(row[key] - m_step.in("Stats")[query]);
                const double dScore = weight * (dot(dO, query, m_v, rowOf(m_v, query, key)) - expected) * m_scale;
                addScaled(dV, rowOf(m_v, query, key), dO, query, weight);
                addScaled(dQ, query, m_k, rowOf(m_k, query, key), dScore);
                addScaled(dK, rowOf(m_k, query, key), m_q, query, dScore);
            }
        });
        m_step.out("dQ", dQ);
        m_step.out("dK", dK);
        m_step.out("dV", dV);
    }

private:
    // These two work along the last dim of the rows that the indexes start.
    static double dot(const Array& a, Shape i, const Array& b, Shape j)
    {
        double sum = 0;
        for (; i[3] < a.dims[3]; ++i[3], ++j[3]) {
            sum += a[i] * b[j];
        }
        return sum;
    }

    static void addScaled(Array& to, Shape i, const Array& from, Shape j, double factor)
    {
        for (; i[3] < to.dims[3]; ++i[3], ++j[3]) {
            to[i] += factor * from[j];
        }
    }

    /// Neighbouring query heads share one head of the keys or values.
    [[nodiscard]] Shape rowOf(const Array& shared, const Shape& query, std::int64_t key) const
    {
        return {query[0], query[1] / (m_q.dims[1] / shared.dims[1]), key, 0};
    }

    [[nodiscard]] std::vector<double> scores(const Shape& query) const
    {
        const Node& node = m_step.node;
        const auto right =
            flag(node, "causal") ? 0 : attribute<std::int64_t>(node, "right_bound").value_or(maxElements);
        const auto left = attribute<std::int64_t>(node, "left_bound").value_or(maxElements);
        const bool fromEnd = attribute<std::string>(node, "diagonal_alignment") == "bottom_right";
        const auto diagonal = query[2] + (fromEnd ? m_k.dims[2] - m_q.dims[2] : 0);
        std::vector<double> row;
        for (std::int64_t key = 0; key < m_k.dims[2]; ++key) {
            double score = m_scale * dot(m_q, query, m_k, rowOf(m_k, query, key));
            score += m_step.has("Bias") ? m_step.in("Bias")[{query[0], query[1], query[2], key}] : 0;
            score +=
                flag(node, "alibi_mask") ? alibiSlope(query[1], m_q.dims[1]) * static_cast<double>(key - query[2]) : 0;
            row.push_back(key > diagonal + right || key <= diagonal - left ? -HUGE_VAL : score);
        }
        return row;
    }

    const Step& m_step;
    const Array& m_q;
    const Array& m_k;
    const Array& m_v;
    double m_scale;
};

} // namespace

void attention(const Step& step)
{
    if (step.number("dropout_probability", 0) > 0) {
        throw Failure(Fault::Refused,
                      "Dropout has no reference computation: its mask comes from cuDNN's own generator.");
    }
    step.has("dO") ? Attention(step).backward() : Attention(step).forward();
}

} // namespace opscope::reference
