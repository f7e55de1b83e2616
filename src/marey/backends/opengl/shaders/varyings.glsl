// The members of the block that carries a surface from stage to stage. Positions are in world axes, from the eye.

vec3 position;
flat vec4 color;
flat vec4 traits;  // metallic, roughness, a stroke's width, id
flat vec4 extras;  // glow, and the number of its first primitive in its bundle
#ifdef DECAL
flat float rank;  // orders see-through draws that lie in one plane
#endif
#ifndef STROKE
centroid vec3 normal;
#endif
#ifdef TANGENTS
centroid vec4 tangent;  // and its handedness
#endif
#ifdef TINTED
centroid vec4 tint;
#endif
#ifdef MAPS
vec2 uvs[MAPS];  // COLOR_MAP and the like are places in this
#endif
