import dashboard.models.fields
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('auth', '0012_alter_user_first_name_max_length'),
        ('dashboard', '0010_unwatched_work'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Audience',
            fields=[
                ('profile_id', models.BigIntegerField(primary_key=True, serialize=False)),
                ('keys', models.TextField()),
                ('profile_keys', models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name='AuditHead',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('began', models.CharField(default='', max_length=16)),
                ('link', models.PositiveBigIntegerField(default=0)),
                ('seal', models.CharField(default='', max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name='CookieGeneration',
            fields=[
                ('user', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to=settings.AUTH_USER_MODEL)),
                ('number', models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name='SignInSettings',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('provider', dashboard.models.fields.EncryptedJSONField(default=dict)),
                ('sso_required', models.BooleanField(default=False)),
                ('factor_required', models.BooleanField(default=False)),
            ],
        ),
        migrations.RemoveField(
            model_name='allowance',
            name='row_write',
        ),
        migrations.AddField(
            model_name='allowance',
            name='source_profile',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='allowance',
            name='votes',
            field=models.JSONField(db_default=models.Value([], models.JSONField()), default=list),
        ),
        migrations.AddField(
            model_name='approval',
            name='quorum',
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name='approval',
            name='votes',
            field=models.JSONField(db_default=models.Value([], models.JSONField()), default=list),
        ),
        migrations.AddField(
            model_name='auditentry',
            name='answer_hash',
            field=models.CharField(blank=True, db_default='', default='', max_length=64),
        ),
        migrations.AddField(
            model_name='auditentry',
            name='answer_link',
            field=models.PositiveBigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='auditentry',
            name='approval_id',
            field=models.CharField(blank=True, db_default='', default='', max_length=32),
        ),
        migrations.AddField(
            model_name='auditentry',
            name='approvers',
            field=models.TextField(blank=True, db_default='', default=''),
        ),
        migrations.AddField(
            model_name='auditentry',
            name='code',
            field=models.CharField(blank=True, db_default='', default='', max_length=20),
        ),
        migrations.AddField(
            model_name='auditentry',
            name='grant_id',
            field=models.CharField(blank=True, db_default='', default='', max_length=32),
        ),
        migrations.AddField(
            model_name='auditentry',
            name='hash',
            field=models.CharField(blank=True, db_default='', default='', max_length=64),
        ),
        migrations.AddField(
            model_name='auditentry',
            name='link',
            field=models.PositiveBigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='delivery',
            name='source_profile',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='knownread',
            name='votes',
            field=models.JSONField(db_default=models.Value([], models.JSONField()), default=list),
        ),
        migrations.AddField(
            model_name='release',
            name='votes',
            field=models.JSONField(db_default=models.Value([], models.JSONField()), default=list),
        ),
        migrations.AddField(
            model_name='rule',
            name='votes',
            field=models.JSONField(db_default=models.Value([], models.JSONField()), default=list),
        ),
        migrations.AddField(
            model_name='schedule',
            name='source_profile',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='schedulerun',
            name='source_profile',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='session',
            name='source_profile',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='skilljob',
            name='source_profile',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='skillversion',
            name='source_profile',
            field=models.BigIntegerField(null=True),
        ),
        migrations.CreateModel(
            name='Factor',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=10)),
                ('name', models.CharField(blank=True, max_length=60)),
                ('key', dashboard.models.fields.EncryptedJSONField()),
                ('counter', models.BigIntegerField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('used_at', models.DateTimeField(null=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='RecoveryCode',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=64)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Requirement',
            fields=[
                ('id', models.CharField(default=dashboard.models.fields.new_id, max_length=32, primary_key=True, serialize=False)),
                ('site', models.CharField(blank=True, max_length=300, null=True, unique=True)),
                ('author_may_agree', models.BooleanField()),
                ('set_by', models.CharField(max_length=150)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('profile', models.OneToOneField(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='requirement', to='dashboard.profile')),
            ],
        ),
        migrations.CreateModel(
            name='Author',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=100)),
                ('session', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='authors', to='dashboard.session')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('session', 'key'), name='an_author_is_listed_once')],
            },
        ),
        migrations.CreateModel(
            name='Identity',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('issuer', models.CharField(max_length=500)),
                ('subject', models.CharField(max_length=255)),
                ('groups', models.JSONField(default=list)),
                ('lapsed_at', models.DateTimeField(null=True)),
                ('user', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('issuer', 'subject'), name='an_identity_is_one_person')],
            },
        ),
    ]
