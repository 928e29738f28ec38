<?xml version="1.0" encoding="utf-8"?>
{% if not site.url %}
<!-- Search engines need whole addresses: set url under [site] in bench.toml. -->
{% endif %}
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for address in addresses %}
<url><loc>{{ address }}</loc></url>
{% endfor %}
</urlset>
