// Where a pixel looks through a lens.

uniform sampler2D rays;

// The place of this pixel's ray in a pinhole picture, and how far that moves for a step right and for a step down.
// Returns false if the lens gives the pixel no ray.
bool through_lens(mat3 place_from_ray, out vec2 place, out mat2 steps) {
    vec2 places[3];
    for (int number = 0; number < 3; number++) {
        vec2 ray = texelFetch(rays, ivec2(gl_FragCoord.xy) + ivec2(number == 1, number == 2), 0).xy;
        vec3 scaled = vec3(ray, 1.0) * place_from_ray;
        places[number] = scaled.xy / scaled.z;
    }
    place = places[0];
    for (int way = 0; way < 2; way++) steps[way] = isnan(places[way + 1].x) ? vec2(0.0) : places[way + 1] - place;
    return !isnan(place.x);
}
