#include <math.h>

#include "base/student.h"
#include "unit/support/unit.h"

static struct sample sample_of(const double *values, size_t count)
{
    struct sample sample = {0};

    for (size_t i = 0; i < count; i++)
        sample_add(&sample, values[i]);
    return sample;
}

static void critical_values_match_the_printed_tables(void **state)
{
    static const struct {
        double risk, freedom, t;
    } rows[] = {{0.05, 1, 12.706}, {0.05, 2, 4.303}, {0.05, 8, 2.306},   {0.01, 4, 4.604},
                {0.001, 8, 5.041}, {0.5, 10, 0.700}, {0.05, 120, 1.980}, {0.002, 3, 10.215}};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
        assert_true(fabs(student_critical(rows[i].risk, rows[i].freedom) - rows[i].t) < 0.001);
}

/* R's `sleep` data, for which t.test() gives -3.3654832 to 0.2054832 at 17.776 degrees of freedom. */
static void the_interval_is_welchs(void **state)
{
    static const double first[] = {0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0};
    static const double second[] = {1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4};
    const struct sample after = sample_of(first, ARRAY_LENGTH(first));
    const struct sample before = sample_of(second, ARRAY_LENGTH(second));
    const struct interval interval = welch_interval(&before, &after, 0.05, 0.01);

    (void)state;
    assert_true(fabs(interval.low + 3.3654832) < 1e-6 && fabs(interval.high - 0.2054832) < 1e-6);
}

static void equal_values_still_leave_an_interval(void **state)
{
    const struct sample same = sample_of((const double[]){2, 2, 2, 2, 2}, 5);
    const struct interval interval = welch_interval(&same, &same, 0.05, 0.1);

    (void)state;
    assert_true(fabs(interval.high - 2.306 * 0.1 * sqrt(0.4)) < 1e-4 && interval.low == -interval.high);
}

static void unknown_values_are_no_zeros(void **state)
{
    const struct sample one = sample_of((const double[]){NAN, 4, INFINITY}, 3);
    const struct sample none = {0};

    (void)state;
    assert_true(one.count == 1 && sample_mean(&one) == 4 && isnan(sample_deviation(&one)));
    assert_true(isnan(sample_mean(&none)) && isnan(welch_interval(&one, &one, 0.05, 0.1).low));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(critical_values_match_the_printed_tables),
        cmocka_unit_test(the_interval_is_welchs),
        cmocka_unit_test(equal_values_still_leave_an_interval),
        cmocka_unit_test(unknown_values_are_no_zeros),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
