// The maths functions that the headers define, against the host's, and complex numbers.
#include "claims.h"

#include <cfenv>
#include <complex>
#include <cuComplex.h>
#include <limits>
#include <random>

// For a longer run on the CPU, give `-DSAMPLES=32768`.
#ifndef SAMPLES
#define SAMPLES 512
#endif

static_assert(sizeof(exp(1.f)) == 4 && sizeof(std::erfc(1.f)) == 4 && sizeof(rsqrt(1.f)) == 4 && sizeof(max(1.f, 1.)) == 8, "");

template <class Float> struct Arguments {
    Float x, y, z;
};

// Pairs of special values, and then numbers near 1, near the poles of the inverses, and of any size.
template <class Float> std::vector<Arguments<Float>> arguments() {
    const Float special[] = {0, -Float(0), 1, -1, 2, 0.5, -3, INFINITY, -INFINITY, NAN, std::numeric_limits<Float>::max()};
    std::vector<Arguments<Float>> all;
    for (Float x : special) {
        for (Float y : special) all.push_back({x, y, special[all.size() % 7]});
    }
    std::mt19937_64 random(1);
    auto number = [&](size_t kind) {
        Float unit = std::ldexp(Float(int64_t(random())), -63);
        int widest = std::numeric_limits<Float>::max_exponent;
        if (kind == 0) return std::ldexp(unit, int(random() % (2 * widest + 20)) - widest - 20);
        return kind == 1 ? 1 - std::ldexp(unit, -int(random() % 20)) : std::ldexp(unit, random() % (kind == 2 ? 9 : 3));
    };
    for (size_t i = all.size(); i < SAMPLES; i++) {
        Float x = number(i % 4), y = number(i % 4);
        all.push_back({x, y, i % 5 == 0 ? -x * y : number(i % 4)});
    }
    return all;
}

// Whether the device may take this number for zero.
template <class Float> bool is_tiny(Float x) {
    static const bool keeps = testing::has(sizeof x == 4 ? isokernRtFloatSubnormals : isokernRtDoubleSubnormals);
    return !keeps && std::fpclassify(x) == FP_SUBNORMAL;
}

template <class Float> void compare(const char *name, Arguments<Float> given, Float found, long double exact, double bound) {
    Float rounded = exact;
    if (is_tiny(given.x) || is_tiny(given.y) || is_tiny(given.z) || is_tiny(rounded) || is_tiny(given.x * given.y)) return;
    if (strstr(name, "2float") && is_tiny(float(exact))) return;
    if (std::isnan(rounded) ? std::isnan(found) : found == rounded && std::signbit(found) == std::signbit(rounded)) return;
    Float unit = std::nextafter(std::fabs(rounded), Float(0));
    long double error = std::fabs(found - exact) / (std::nextafter(unit, Float(INFINITY)) - unit);
    if (bound != 0 && error <= bound) return;
    char text[200];
    snprintf(text, sizeof text, "%s is %a, not %La (%.1Lf ULP), for %a, %a, %a", name, found, exact, error, given.x, given.y, given.z);
    testing::fail(__LINE__, text);
}

const long double pi = 3.14159265358979323846264338327950288L;

static long double exact_sinpi(long double x) {
    long double whole = rintl(x);
    return x == whole && std::isfinite(x) ? copysignl(0, x) : sinl(pi * (x - whole)) * (fmodl(whole, 2) == 0 ? 1 : -1);
}

static long double exact_cospi(long double x) { return exact_sinpi(0.5L - fabsl(remainderl(x, 2))); }

static long double exact_erfcx(long double x) {
    long double square = x * x, step = 1 / (2 * square), sum = 1;
    if (!(x > 100)) return x < -100 ? INFINITY : expl(square) * (1 + fmal(x, x, -square)) * erfcl(x);
    for (int odd = 11; odd > 0; odd -= 2) sum = 1 - odd * step * sum;
    return sum / (x * sqrtl(pi));
}

// The y with erf(y) = x and erfc(y) = rest.
static long double exact_inverse(long double x, long double rest) {
    if (x < 0) return -exact_inverse(-x, rest);
    if (x == 0 || !(rest > 0)) return x == 0 ? x : rest == 0 ? INFINITY : NAN;
    long double y = x < 0.5 ? x : sqrtl(-logl(rest));
    for (int step = 0; step < 12; step++) {
        y += (x < 0.5 ? x - erfl(y) : logl(erfcl(y) / rest) * erfcl(y)) * expl(y * y) * sqrtl(pi) / 2;
    }
    return y;
}

static long double exact_erfcinv(long double x) { return exact_inverse(1 - x, x > 1 ? 2 - x : x); }

template <class Float> __host__ __device__ Float fraction_and_exponent(Float x) {
    int exponent;
    Float fraction = std::frexp(x, &exponent);
    return std::isfinite(x) ? fraction * exponent : fraction;
}

template <class Float> __host__ __device__ Float last_quotient_bits(Float x, Float y) {
    int quotient = 0;
    return std::isnan(std::remquo(x, y, &quotient)) ? 0 : quotient % 8;
}

template <class Float> __host__ __device__ int count_from(Float y) { return std::fabs(y) < 200 ? int(y * 4) : 7; }

__device__ float length(float x, float y, float z) { return norm3df(x, y, z); }
__device__ double length(double x, double y, double z) { return norm3d(x, y, z); }

// The device's form, the host's in long doubles, and the bound in ULP. Near its negative zeros, `lgamma`
// has none.
#define SHORT_FUNCTIONS(each)                                                                      \
    each(rsqrt(x), 1 / sqrtl(x), 2)                                                                \
    each(sinpi(x), exact_sinpi(x), 2)                                                              \
    each(cospi(x), exact_cospi(x), 2)                                                              \
    each(length(x, y, z), hypotl(hypotl(x, y), z), 2)                                              \
    each(fraction_and_exponent(x), fraction_and_exponent(x), 0)                                    \
    each(std::ldexp(x, count_from(y)), ldexpl(x, count_from(y)), 0)                                \
    each(logb(x), logbl(x), 0)                                                                     \
    each(nextafter(x, y), std::nextafter(x, y), 0)                                                 \
    each(remainder(x, y), remainderl(x, y), 0)                                                     \
    each(last_quotient_bits(x, y), last_quotient_bits(x, y), 0)
#define LONG_FUNCTIONS(each)                                                                       \
    each(std::erfc(x), erfcl(x), 5)                                                                \
    each(erfcx(x), exact_erfcx(x), 5)                                                              \
    each(erfinv(x), exact_inverse(x, 1 - fabsl(x)), 4)                                             \
    each(erfcinv(x), exact_erfcinv(x), 4)                                                          \
    each(normcdf(x), x < -1 && x > -50 ? exact_erfcx(-x / sqrtl(2)) * expl(-0.5L * x * x) / 2 : erfcl(-x / sqrtl(2)) / 2, 6) \
    each(std::tgamma(x), tgammal(x), 8)                                                            \
    each(lgamma(x > -11 && x < -2 ? -x : x), lgammal(x > -11 && x < -2 ? -x : x), 6)
#define FUNCTIONS(each) SHORT_FUNCTIONS(each) if (WithLong) { LONG_FUNCTIONS(each) }

template <class Float, bool WithLong> __global__ void on_functions(const Arguments<Float> *given, Float *results) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Float x = given[i].x, y = given[i].y, z = given[i].z;
#define STORE(device, host, bound) results[i] = device, i += SAMPLES;
    FUNCTIONS(STORE)
}

template <class Float, bool WithLong> void try_functions() {
    std::vector<Arguments<Float>> given = arguments<Float>();
    Buffer<Arguments<Float>> on_device(given);
#define COUNT(...) +SAMPLES
    Buffer<Float> results(size_t(0 SHORT_FUNCTIONS(COUNT) LONG_FUNCTIONS(COUNT)));
    on_functions<Float, WithLong><<<SAMPLES / 64, 64>>>(on_device, results);
    std::vector<Float> found = results.read();
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t at = i;
        Float x = given[i].x, y = given[i].y, z = given[i].z;
#define COMPARE(device, host, bound) compare(#device, given[i], found[at], host, bound), at += SAMPLES;
        FUNCTIONS(COMPARE)
    }
}

CASE(float_functions) { try_functions<float, true>(); }

CASE(double_functions) {
    NEEDS(isokernRtDoubles);
    try_functions<double, false>();
}

CASE(long_double_precision_functions) {
    NEEDS(isokernRtDoubles);
    cudaDeviceProp device;
    OK(cudaGetDeviceProperties(&device, 0));
    if (std::strstr(device.name, "llvmpipe") && !std::getenv("ISOKERN_TEST_SOAK")) {
        throw testing::Outcome{"not run", "with an emulated `fma` it takes minutes to compile; set ISOKERN_TEST_SOAK"};
    }
    try_functions<double, true>();
}

// The host's mode, and a form for each type, whose result the host finds in that mode.
#define ROUNDINGS(each)                                                                            \
    each(FE_DOWNWARD, __fadd_rd(x, y), __dadd_rd(x, y), x + y)                                     \
    each(FE_TOWARDZERO, __fsub_rz(x, y), __dsub_rz(x, y), x - y)                                   \
    each(FE_UPWARD, __fmul_ru(x, y), __dmul_ru(x, y), x * y)                                       \
    each(FE_TOWARDZERO, __fdiv_rz(x, y), __ddiv_rz(x, y), x / y)                                   \
    each(FE_UPWARD, __fsqrt_ru(x), __dsqrt_ru(x), std::sqrt(x))                                    \
    each(FE_DOWNWARD, __fmaf_rd(x, y, z), __fma_rd(x, y, z), std::fma(x, y, z))                    \
    each(FE_TONEAREST, __fadd_rn(__fmul_rn(x, y), z), __dadd_rn(__dmul_rn(x, y), z), (result = x * y, result + z)) \
    each(FE_UPWARD, __int2float_ru(__float_as_int(x)), __ll2double_ru(__double_as_longlong(x)), Float(bits)) \
    each(FE_DOWNWARD, __frcp_rd(x), __double2float_rd(x), sizeof x == 4 ? 1 / x : float(x))

#define OF_FLOAT(mode, single, wide, host) *results++ = single;
#define OF_DOUBLE(mode, single, wide, host) *results++ = wide;
__device__ void round_each(float x, float y, float z, float *results) { ROUNDINGS(OF_FLOAT) }
__device__ void round_each(double x, double y, double z, double *results) { ROUNDINGS(OF_DOUBLE) }

constexpr size_t rounding_results = 0 ROUNDINGS(COUNT);

template <class Float> __global__ void on_roundings(const Arguments<Float> *given, Float *results) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    round_each(given[i].x, given[i].y, given[i].z, results + i * (rounding_results / SAMPLES));
}

template <class Float, class Integer> void try_roundings() {
    std::vector<Arguments<Float>> given = arguments<Float>();
    Buffer<Arguments<Float>> on_device(given);
    Buffer<Float> results(rounding_results);
    on_roundings<Float><<<SAMPLES / 64, 64>>>(on_device, results);
    std::vector<Float> found = results.read();
    size_t at = 0;
    for (Arguments<Float> each : given) {
        // Volatile values keep the arithmetic between the changes of mode.
        volatile Float x = each.x, y = each.y, z = each.z, result;
        volatile Integer bits = __builtin_bit_cast(Integer, each.x);
#define IN_MODE(mode, single, wide, host)                                                          \
    std::fesetround(mode), result = host, std::fesetround(FE_TONEAREST);                           \
    compare(sizeof x == 4 ? #single : #wide, each, found[at++], result, 0);
        ROUNDINGS(IN_MODE)
    }
}

CASE(float_roundings) { try_roundings<float, int>(); }

CASE(double_roundings) {
    NEEDS(isokernRtDoubles);
    try_roundings<double, long long>();
}

__global__ void on_others(int *lines, float one) {
    Claims claims(lines);
    typedef std::complex<float> Complex;
    Complex a(3 * one, 4), b(one, -2), far(one * INFINITY, NAN);
    CLAIM(a * b == Complex(11, -2) && a / b == Complex(-1, 2) && std::abs(a) == 5);
    CLAIM(std::abs(a * 1e30f / (a * 1e30f) - 1.f) < 1e-6f);
    CLAIM(isinf((far * a).real()) && a / far == Complex(0));
    cuComplex c = cuCdivf(cuCmulf(make_cuComplex(3, 4 * one), make_cuComplex(1, -2)), make_cuComplex(0, one));
    CLAIM(cuCrealf(c) == -2 && cuCimagf(cuConjf(c)) == 11);

    float whole;
    CLAIM(modf(-2.5f * one, &whole) == -0.5f && whole == -2 && fdim(one, 3.f) == 0 && ilogb(one * 9) == 3);
    CLAIM(lrintf(2.5f * one) == 2 && std::llround(-2.5f * one) == -3);
    CLAIM(__float2int_rd(-one / 2) == -1 && __float2int_rn(one * 3e9f) == INT_MAX && __float2uint_ru(-5 * one) == 0);
    CLAIM(__saturatef(one * NAN) == 0 && __saturatef(2 * one) == 1 && __frsqrt_rn(2 * one) == 0.707106769f);
    CLAIM(fabsf(j1f(-3 * one) + 0.33905896f) < 5e-7f && fabsf(y1f(30 * one) - 0.08442557f) < 5e-7f);
    CLAIM(fabsf(cyl_bessel_i0f(2 * one) - 2.2795853f) < 1e-6f);
    CLAIM(min(one * NAN, 2.f) == 2 && std::max(one, 2.f) == 2);
}

CASE(others) {
    Buffer<int> lines(1);
    on_others<<<1, 1>>>(lines, 1);
    require_claims(lines);
}
