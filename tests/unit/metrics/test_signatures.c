#include "base/text.h"
#include "model/signature.h"
#include "model/tally.h"
#include "unit/support/unit.h"

static struct frame missed(enum cause cause, const char *culprit, int64_t overrun_ms)
{
    struct frame frame;

    frame_init(&frame, FRAME_SURFACE, SOURCE_FRAMETIMELINE);
    frame.verdict = VERDICT_MISSED;
    frame.deadline_ns = NS_PER_S;
    frame.end_ns = NS_PER_S + overrun_ms * NS_PER_MS;
    frame.cause.cause = cause;
    text_copy(frame.cause.culprit, sizeof frame.cause.culprit, culprit);
    text_copy(frame.app, sizeof frame.app, "com.example.shop2:ui");
    text_copy(frame.layer, sizeof frame.layer, "TX - com.example.shop2/.Cart#12");
    return frame;
}

static void every_source_names_a_screen_alike(void **state)
{
    static const char *const cases[][2] = {
        {"TX - com.example.shop/com.example.shop.ui.Main2Activity#50010", "Main2Activity"},
        {"com.example.shop/com.example.shop.Main2Activity/android.view.ViewRootImpl@9c1e2f (visibility=0)",
         "Main2Activity"},
        {"TX - VRI-com.example.shop/.Main2Activity#7", "Main2Activity"},
        {"VRI[Main2Activity]#0(BLAST Consumer)0", "Main2Activity"},
        {"8d1f382 SurfaceView[com.example.game/com.unity3d.player.Game](BLAST)#3", "Game"},
        {"SurfaceView - com.example.game/.Game#0", "Game"},
        {"TX - NavigationBar0#76", "NavigationBar"},
        {"StatusBar/android.view.ViewRootImpl@cafe", "StatusBar"},
        {"PopupWindow:8d1f382#0", "PopupWindow"},
        {"TX - Surface(name=Task=16098)/@0xc3386c3 - animation-leash of app_transition#50004",
         "animation-leash of app_transition"},
        {"display 1", ""},
        {"", ""},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_string_equal(screen_of_layer(cases[i][0]).text, cases[i][1]);
}

static void a_signature_has_no_ids_addresses_or_numbers(void **state)
{
    static const char *const cases[][2] = {
        {"owner Binder:1286_4 (1530)", "owner Binder"},
        {"owner pool-3-thread-12 (77)", "owner pool-thread"},
        {"a monitor lock (owner tid: 1530)", "a monitor lock (owner tid)"},
        {"Drawing  0.00  0.00 1080.00 2400.00", "Drawing"},
        {"Texture upload(12) 1080x2400", "Texture upload"},
        {"RV onCreateViewHolder type=0x7f0c00ab", "RV onCreateViewHolder type"},
        {"com.example.Row@cafe bind", "com.example.Row bind"},
        {"com.example.Feed$$ExternalSyntheticLambda12", "com.example.Feed"},
        {"Open /data/app/~~aBcD==/com.example-XyZ==/base.apk", "Open base.apk"},
        {"Record View#draw()", "Record View#draw()"},
        {"pid 812", ""},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        const struct frame frame = missed(CAUSE_LOCK, cases[i][0], 1);

        assert_string_equal(signature_of(&frame).culprit, cases[i][1]);
    }
    const struct frame starved = missed(CAUSE_CPU_WAIT, "kswapd", 1);
    const struct signature signature = signature_of(&starved);
    assert_string_equal(signature_text(&signature).text, "com.example.shop2 / Cart / cpu_wait");
}

static void any_name_gives_a_signature_without_digits(void **state)
{
    static const char *const pieces[] = {"0x", "7", "f", "(", ")", "@", "$$", "/data/app/", "/", " ", "é", "VRI[", "."};
    uint64_t seed = 15;

    (void)state;
    for (int round = 0; round < 2000; round++) {
        char name[LAYER_NAME_MAX] = "";

        for (size_t left = random_below(&seed, 30); left > 0; left--)
            text_format(name + strlen(name), sizeof name - strlen(name), "%s",
                        pieces[random_below(&seed, ARRAY_LENGTH(pieces))]);
        struct frame frame = missed(CAUSE_APP_WORK, name, 1);
        memcpy(frame.layer, name, sizeof name);
        const struct signature signature = signature_of(&frame);
        assert_null(strpbrk(signature.culprit, "0123456789?"));
        assert_null(strchr(signature.screen, '?'));
    }
}

static void one_long_frame_outranks_many_short_ones(void **state)
{
    const struct frame frames[] = {missed(CAUSE_GC, "", 2), missed(CAUSE_GC, "", 3), missed(CAUSE_IO, "read 1", 1),
                                   missed(CAUSE_IO, "read 2", 1), missed(CAUSE_BINDER, "system_server", 900)};
    struct signature_cost list[2];
    struct frame_counts counts = {0};
    size_t count = 0;
    uint64_t left_out = 0;

    (void)state;
    assert_false(is_known(frame_counts_lost_ns(&counts)));
    for (size_t i = 0; i < ARRAY_LENGTH(frames); i++) {
        left_out += signatures_add_frame(list, &count, ARRAY_LENGTH(list), &frames[i]);
        frame_counts_add(&counts, &frames[i]);
    }
    assert_int_equal(list[0].signature.cause, CAUSE_BINDER);
    assert_int_equal(list[1].frames, 2);
    assert_int_equal(list[1].lost_ns, 5 * NS_PER_MS);
    assert_int_equal(left_out, 2);
    assert_int_equal(frame_counts_top_cause(&counts), CAUSE_BINDER);
    assert_int_equal(frame_counts_lost_ns(&counts), 907 * NS_PER_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_source_names_a_screen_alike),
        cmocka_unit_test(a_signature_has_no_ids_addresses_or_numbers),
        cmocka_unit_test(any_name_gives_a_signature_without_digits),
        cmocka_unit_test(one_long_frame_outranks_many_short_ones),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
