// Hand one image of light to the blender.

uniform sampler2D light;
uniform float weight;

out vec4 pixel;

void main() {
    pixel = weight * texelFetch(light, ivec2(gl_FragCoord.xy), 0);
}
