#include "core/explain/rewrite.h"

namespace opscope {

const std::vector<std::vector<Rewrite>>& rewriteFamilies()
{
    using namespace rewrites;
    // Structure comes first and padding last, because how far to pad depends on the types.
    static const std::vector<std::vector<Rewrite>> families{
        {foldViews},
        {storeResults},
        {expand},
        {addLeadingDims, mergeBatchDims, makeFourDimensional},
        {toF16, toF32},
        {castOperands, convertOperands},
        {retypeSideTensors},
        {computeInF32},
        {widenIntermediates},
        {pack},
        {relabelAsChannelsLast, toChannelsLast, toRowMajor, toRowTimesColumn},
        {align},
        {pad},
    };
    return families;
}

} // namespace opscope
