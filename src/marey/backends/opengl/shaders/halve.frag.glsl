// A level of a map's pyramid, from the level before. It repeats marey.shading.depth_maps.halve.

#include "depth_maps"

uniform vec4 cell;
uniform float level, sheer, perspective, focal, thickest;

out vec4 texel;

const vec4 TENT = vec4(0.125, 0.375, 0.375, 0.125), BEND = vec4(2.0, -3.0, 0.0, 1.0);

void main() {
    int finer = int(level) - 1;
    ivec2 at = ivec2(gl_FragCoord.xy) - level_corner(ivec4(cell), finer + 1);
    ivec2 first = clamp(2 * at - 1, ivec2(0), (ivec2(cell.zw) >> finer) - 4);
    vec4 children[16];
    vec2 bend = vec2(0.0);
    float least = NOTHING_THERE, most = 0.0, total = 0.0;
    bool plain = true;
    for (int number = 0; number < 16; number++) {
        ivec2 tap = ivec2(number & 3, number >> 2);
        vec4 child;
        if (finer == 0) {
            vec2 found = depth_at(ivec2(cell.xy) + first + tap, sheer > 0.0);
            child = vec4(found.y > 0.0 ? found.x : 0.0, 0.0, found.y, 0.0);
            bend += (perspective > 0.0 ? 1.0 / found.x : child.x) * vec2(BEND[tap.x], BEND[tap.y]);
        } else {
            child = layers_at(level_corner(ivec4(cell), finer) + first + tap, finer);
            plain = plain && child.x < 0.0;
        }
        child = vec4(abs(child.xy), child.zw * TENT[tap.x] * TENT[tap.y]);
        for (int layer = 0; layer < 2; layer++) {
            if (child[2 + layer] > 0.0) least = min(least, child[layer]);
            most = max(most, child[layer]);
        }
        total += child.z;
        children[number] = child;
    }
    if (finer == 0) {
        float sharpness = (abs(bend.x) + abs(bend.y)) * focal * (perspective > 0.0 ? children[12].x : 1.0);
        plain = total == 0.0 || (total == 1.0 && sharpness < CREASE);
    }

    float middle = perspective > 0.0 ? 2.0 * most / (1.0 + most / least) : 0.5 * (least + most);
    vec2 ends = vec2(least, most);
    texel = vec4(0.0);
    for (int number = 0; number < 32; number++) {
        float depth = children[number >> 1][number & 1], share = children[number >> 1][2 + (number & 1)];
        if (depth > middle) {
            texel.yw += vec2(depth, 1.0) * share;
            ends.y = min(ends.y, depth);
        } else {
            texel.xz += vec2(depth, 1.0) * share;
            ends.x = max(ends.x, depth);
        }
    }
    texel.xy /= max(texel.zw, 1e-30);
    if (thickest < NOTHING_THERE && most > 0.0) {
        float scale = focal / (thickest * exp2(level)) / (perspective > 0.0 ? middle : 1.0);
        texel.zw *= clamp(2.0 - vec2(ends.x - least, most - ends.y) * scale, 0.0, 1.0);
    }
    if (plain) texel.x = -max(texel.x, 1e-30);
}
