import hashlib
import json

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import dashboard.models.fields


def key_rules(apps, schema_editor):
    """Of a rule that was stored more than once, the copy that lasts longest stays."""
    Rule, seen = apps.get_model('dashboard', 'Rule'), set()
    for rule in list(Rule.objects.order_by('-expires_at')):
        covered = [rule.session_id, rule.origin, rule.method, rule.path, rule.operation]
        key = hashlib.sha256(json.dumps(covered).encode()).hexdigest()
        if key in seen:
            rule.delete()
        else:
            seen.add(key)
            Rule.objects.filter(pk=rule.pk).update(key=key)
    if schema_editor.connection.vendor == 'postgresql':
        schema_editor.execute('SET CONSTRAINTS ALL IMMEDIATE')  # it alters no table that has checks pending


class Migration(migrations.Migration):

    dependencies = [
        ('dashboard', '0006_bookmarks'),
    ]

    operations = [
        migrations.AddField('approval', 'effect', models.CharField(default='write', max_length=10)),
        migrations.AddField('rule', 'key', models.CharField(default='', max_length=64), preserve_default=False),
        migrations.RunPython(key_rules, migrations.RunPython.noop),
        migrations.AlterField('rule', 'key', models.CharField(max_length=64, unique=True)),
        migrations.AddField('rule', 'control', models.JSONField(null=True)),
        migrations.AddField('rule', 'gesture', models.CharField(blank=True, max_length=300)),
        migrations.AddField('rule', 'along_with', models.JSONField(default=list)),
        migrations.AddField('rule', 'uses', models.PositiveBigIntegerField(default=0)),
        migrations.AddField('rule', 'used_at', models.DateTimeField(null=True)),
        migrations.AlterField('rule', 'origin', models.CharField(db_index=True, max_length=300)),
        migrations.AlterField('rule', 'method', models.CharField(blank=True, max_length=10)),
        migrations.AlterField('rule', 'path', models.TextField(blank=True)),
        migrations.AlterField(
            'rule',
            'session',
            models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='%(class)ss', to='dashboard.session'),
        ),
        migrations.CreateModel(
            name='KnownRead',
            fields=[
                ('id', models.CharField(default=dashboard.models.fields.new_id, max_length=32, primary_key=True, serialize=False)),
                ('key', models.CharField(max_length=64, unique=True)),
                ('origin', models.CharField(db_index=True, max_length=300)),
                ('control', models.JSONField(null=True)),
                ('gesture', models.CharField(blank=True, max_length=300)),
                ('operation', models.TextField(blank=True)),
                ('along_with', models.JSONField(default=list)),
                ('granted_by', models.CharField(max_length=150)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('uses', models.PositiveBigIntegerField(default=0)),
                ('used_at', models.DateTimeField(null=True)),
                ('session', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='%(class)ss', to='dashboard.session')),
            ],
            options={'abstract': False},
        ),
    ]
